//! Labels as lines of text: a name on each, a name with its class's number, or the rows of a table.
//!
//! A name may itself start or end with a number, as `20 km/h` and `Grade 3` do. So numbers count as classes only if they
//! look like them: see [`are_class_numbers`].

use std::collections::HashSet;

use super::{
    Entries, LabelError,
    documents::{NAME_KEYS, NUMBER_KEYS},
    is_synset,
};

/// What may stand between a number and a name, apart from spaces.
const SEPARATORS: [char; 8] = [':', ',', ';', '=', '|', '.', ')', '-'];

pub(super) fn read(text: &str, classes: Option<usize>) -> Result<Entries, LabelError> {
    if let Some(entries) = table(text)? {
        return Ok(entries);
    }
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let is_content = |(_, line): &(usize, &str)| !line.is_empty() && !line.starts_with('#');
    let content: Vec<_> = lines.iter().copied().enumerate().filter(is_content).collect();
    let could_be_plain = classes.is_none_or(|classes| classes == lines.len());
    for split in [number_first, number_last] {
        let entries: Vec<_> = content.iter().filter_map(|(_, line)| split(line)).collect();
        if entries.len() * 2 <= content.len() || could_be_plain && !are_class_numbers(&entries, lines.len()) {
            continue;
        }
        // The first line may be a title, or a background that has no number.
        return match content.iter().skip(1).find(|(_, line)| split(line).is_none()) {
            Some((index, line)) => Err(LabelError::Invalid {
                form: "numbered names",
                cause: format!("line {} has no number or no name: `{line:.40}`", index + 1),
            }),
            None => Ok(Entries::Numbered(entries.into_iter().map(|(class, name)| (class, bare(name))).collect())),
        };
    }
    Ok(Entries::InOrder(lines.into_iter().map(bare).collect()))
}

/// Whether the numbers in a file of this many lines tell classes apart, and are not just parts of their names.
fn are_class_numbers(entries: &[(usize, &str)], lines: usize) -> bool {
    let numbers = || entries.iter().map(|&(number, _)| number);
    let names: HashSet<_> = entries.iter().map(|(_, name)| name.trim_end_matches('s')).collect();
    let names_need_them = names.len() * 2 <= entries.len();
    let starts_low = numbers().any(|number| number <= 1);
    // A list of some of a data set's classes has gaps, but most of the numbers up to its last.
    let is_dense = numbers().all(|number| number <= lines + lines / 2);
    starts_low && !names_need_them && (is_dense || !numbers().is_sorted())
}

fn number_first(line: &str) -> Option<(usize, &str)> {
    let (number, rest) =
        line.split_at(line.find(|letter: char| letter.is_whitespace() || SEPARATORS.contains(&letter))?);
    let name = rest.trim_start().strip_prefix(SEPARATORS).unwrap_or(rest).trim();
    // As in `0.5 litres` and in the range `0-2`.
    let number_goes_on = matches!(rest.as_bytes(), [b'.' | b'-', b'0'..=b'9', ..]);
    (!number_goes_on && !name.is_empty()).then_some((number.trim_matches(['"', '\'']).parse().ok()?, name))
}

fn number_last(line: &str) -> Option<(usize, &str)> {
    let rest = line.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let name = rest.trim_end().strip_suffix([':', ',', ';', '=', '|']).unwrap_or(rest).trim();
    (name.len() < rest.len() && !name.is_empty()).then_some((line[rest.len()..].parse().ok()?, name))
}

/// A name without the synset before it, and without the quotes around it.
fn bare(name: &str) -> String {
    let name = match name.split_once([' ', '\t', ',', ':', ';']) {
        Some((synset, words)) if is_synset(synset) => words.trim(),
        _ => name,
    };
    let unquoted = ['"', '\''].iter().find_map(|&quote| name.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.filter(|inner| !inner.is_empty()).unwrap_or(name).into()
}

/// The entries, if the first line names the columns of a table, and one of them holds names.
fn table(text: &str) -> Result<Option<Entries>, LabelError> {
    let invalid = |cause| LabelError::Invalid { form: "a table", cause };
    for delimiter in *b",;\t" {
        let mut reader =
            csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).from_reader(text.as_bytes());
        let titles = reader.headers().map_err(|error| invalid(format!("do not parse: {error}")))?;
        let titles: Vec<_> = titles.iter().map(|title| title.to_lowercase().replace(' ', "_")).collect();
        let column = |keys: &[&str]| keys.iter().find_map(|key| titles.iter().position(|title| title == key));
        let (Some(numbers), Some(names)) = (column(&NUMBER_KEYS), column(&NAME_KEYS)) else { continue };
        let mut entries = Vec::new();
        for row in reader.records() {
            let row = row.map_err(|error| invalid(format!("do not parse: {error}")))?;
            if row.iter().any(|cell| !cell.is_empty()) {
                let number = row[numbers].parse();
                let number = number.map_err(|_| invalid(format!("`{:.40}` is not a class's number", &row[numbers])))?;
                entries.push((number, row[names].into()));
            }
        }
        return Ok(Some(Entries::Numbered(entries)));
    }
    Ok(None)
}
