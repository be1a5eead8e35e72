//! Labels as lines of text: a name on each, a name with its class's number, or the rows of a table.
//!
//! A name may itself start or end with a number, as `20 km/h` and `Grade 3` do. So numbers count as classes only if they
//! look like them: see [`are_class_numbers`].

use std::collections::BTreeSet;

use super::{
    Entries, LabelError,
    documents::{NAME_KEYS, NUMBER_KEYS},
    is_synset,
};

/// What may stand between a number and a name, apart from spaces.
const SEPARATORS: [char; 8] = [':', ',', ';', '=', '|', '.', ')', '-'];
/// What parts the cells of a table.
const DELIMITERS: [char; 3] = [',', ';', '\t'];
/// The row that names a table's columns is among the first so many.
const TITLE_ROWS: usize = 10;

pub(super) fn read(text: &str, classes: Option<usize>) -> Result<Entries, LabelError> {
    if let Some(entries) = table(text)? {
        return Ok(entries);
    }
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let filled = lines.iter().map(|line| line.trim_end_matches(DELIMITERS)).enumerate();
    let content: Vec<_> = filled.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).collect();
    for split in [number_first, number_last] {
        let entries: Vec<_> = content.iter().filter_map(|(_, line)| split(line)).collect();
        if entries.len() * 2 <= content.len() || !are_class_numbers(&entries, classes) {
            continue;
        }
        // Unless a number is missing, the first line may be a title, or a background that has no number.
        let numbers: BTreeSet<_> = entries.iter().map(|&(number, _)| number).collect();
        let is_whole = numbers.first().zip(numbers.last()).is_some_and(|(first, last)| last - first < numbers.len());
        return match content.iter().skip(is_whole.into()).find(|(_, line)| split(line).is_none()) {
            Some((index, line)) => Err(LabelError::Invalid {
                form: "numbered names",
                cause: format!("line {} has no number or no name: `{line:.40}`", index + 1),
            }),
            None => Ok(Entries::Numbered(entries.into_iter().map(|(class, name)| (class, bare(name))).collect())),
        };
    }
    Ok(Entries::InOrder(lines.into_iter().map(bare).collect()))
}

/// Whether the numbers stand for classes, and are not just parts of their names.
fn are_class_numbers(entries: &[(usize, &str)], classes: Option<usize>) -> bool {
    let numbers = || entries.iter().map(|&(number, _)| number);
    // As in `1 star`, `2 stars`.
    let names: BTreeSet<_> = entries.iter().map(|(_, name)| name.trim_end_matches('s')).collect();
    let names_need_them = names.len() * 2 <= entries.len();
    // Rising numbers that no class has say nothing that the order of the lines does not.
    let rise_too_far = numbers().is_sorted() && classes.is_some_and(|classes| numbers().any(|number| number > classes));
    numbers().any(|number| number <= 1) && !names_need_them && !rise_too_far
}

/// A spreadsheet may have written it in quotes, or as `3.0`.
fn class_number(cell: &str) -> Option<usize> {
    let number: f64 = cell.trim().trim_matches(['"', '\'']).parse().ok()?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}

fn number_first(line: &str) -> Option<(usize, &str)> {
    let as_cells = line.split_once(DELIMITERS).and_then(|(number, name)| Some((class_number(number)?, name.trim())));
    let as_words = || {
        let (number, rest) = line.split_at(line.find(|it: char| it.is_whitespace() || SEPARATORS.contains(&it))?);
        // As in `0.5 litres` and in the range `0-2`.
        let number_goes_on = matches!(rest.as_bytes(), [b'.' | b'-', b'0'..=b'9', ..]);
        let name = rest.trim_start().strip_prefix(SEPARATORS).unwrap_or(rest).trim();
        Some((class_number(number).filter(|_| !number_goes_on)?, name))
    };
    as_cells.or_else(as_words).filter(|(_, name)| !name.is_empty())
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

/// The entries, if a row names the columns of a table, with one for numbers and one for names.
fn table(text: &str) -> Result<Option<Entries>, LabelError> {
    for delimiter in DELIMITERS {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter as u8).has_headers(false).flexible(true).trim(csv::Trim::All);
        // Text in memory, with rows of any length, gives no errors.
        let mut rows = reader.from_reader(text.as_bytes()).into_records().flatten();
        let Some((numbers, names)) = rows.by_ref().take(TITLE_ROWS).find_map(|row| columns(&row)) else { continue };
        let entry = |row: csv::StringRecord| {
            let [number, name] = [numbers, names].map(|column| row.get(column).unwrap_or_default());
            let invalid = |cause| LabelError::Invalid { form: "a table", cause };
            let class =
                class_number(number).ok_or_else(|| invalid(format!("`{number:.40}` is not a class's number")))?;
            if name.is_empty() { Err(invalid(format!("class {class} has no name"))) } else { Ok((class, name.into())) }
        };
        let filled = rows.filter(|row| row.iter().any(|cell| !cell.is_empty()));
        return filled.map(entry).collect::<Result<_, _>>().map(Entries::Numbered).map(Some);
    }
    Ok(None)
}

/// Where the numbers and the names are, if these are the titles of a table's columns.
fn columns(row: &csv::StringRecord) -> Option<(usize, usize)> {
    let titles: Vec<_> = row.iter().map(|title| title.to_lowercase().replace(' ', "_")).collect();
    let column = |keys: &[&str]| keys.iter().find_map(|key| titles.iter().position(|title| title == key));
    column(&NUMBER_KEYS).zip(column(&NAME_KEYS))
}
