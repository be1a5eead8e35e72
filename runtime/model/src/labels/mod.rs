//! The names of a model's classes, from the files that people keep them in.
//!
//! ```
//! use bamako_model::labels;
//!
//! assert_eq!(labels::parse(b"1 dog\n0 cat\n", Some(2))?, ["cat", "dog"]);
//! assert_eq!(labels::parse(b"nc: 2\nnames: [cat, dog]\n", None)?, ["cat", "dog"]);
//! # Ok::<(), labels::LabelError>(())
//! ```
//!
//! The form is told by the content. `documents` reads JSON and YAML, and `lines` reads text and tables. Either gives the
//! names in order or each with its class's number. Whatever is recognised and not read is refused by name, since taking
//! its lines for labels would give wrong names in silence.

mod documents;
mod lines;

/// Without a model's count, a class's number must be below this.
const MAX_CLASSES: usize = 1 << 20;
/// TensorFlow's ImageNet models and lists begin with a class that those of PyTorch lack.
const BACKGROUND: &str = "background";
const IMAGENET_CLASSES: usize = 1000;

/// Why a file gives no labels.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LabelError {
    /// The file is of a form that is not read; says which.
    #[error("the labels are {0}; give UTF-8 text with a name on each line, a table, JSON or YAML")]
    Form(&'static str),
    /// The file starts like one form, but breaks its rules.
    #[error("the labels look like {form}, but {cause}")]
    Invalid {
        /// What it starts like.
        form: &'static str,
        /// What is wrong.
        cause: String,
    },
    /// The file is for another number of classes.
    #[error("the file has {labels} labels, but the model's first output has {classes} classes")]
    Count {
        /// The classes that the file names or numbers.
        labels: usize,
        /// Those of the model.
        classes: usize,
    },
}

/// What a file holds.
enum Entries {
    InOrder(Vec<String>),
    Numbered(Vec<(usize, String)>),
}

/// The name of each class. One whose number the file skips is called `class N`.
///
/// Given the number of the model's `classes`, the result has that length. The file may then count from 1, and may have
/// or lack a first class for the background.
pub fn parse(file: &[u8], classes: Option<usize>) -> Result<Vec<String>, LabelError> {
    if file.starts_with(b"\xff\xfe") || file.starts_with(b"\xfe\xff") {
        return Err(LabelError::Form("not UTF-8 but UTF-16"));
    }
    let text = str::from_utf8(file).ok().filter(|text| !text.contains('\0')).ok_or(LabelError::Form("not UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n").replace('\r', "\n");
    let names = match documents::read(&text)?.map_or_else(|| lines::read(&text, classes), Ok)? {
        Entries::InOrder(names) => names.into_iter().map(Some).collect(),
        Entries::Numbered(entries) => by_number(entries, classes)?,
    };
    let names = match classes {
        Some(classes) => fitted(names, classes)?,
        None => names,
    };
    Ok(names.into_iter().enumerate().map(|(class, name)| name.unwrap_or_else(|| format!("class {class}"))).collect())
}

fn by_number(entries: Vec<(usize, String)>, classes: Option<usize>) -> Result<Vec<Option<String>>, LabelError> {
    let invalid = |cause| Err(LabelError::Invalid { form: "numbered names", cause });
    let end = entries.iter().map(|(number, _)| number.saturating_add(1)).max().unwrap_or(0);
    if end - end.min(1) > classes.unwrap_or(MAX_CLASSES) {
        return invalid(format!("the model has no class {}", end - 1));
    }
    let mut names = vec![None; end];
    for (number, name) in entries {
        if let Some(earlier) = names[number].replace(name) {
            return invalid(format!("class {number} is `{earlier}` and is then named again"));
        }
    }
    if classes.is_none() && names.first() == Some(&None) {
        return invalid("none has the number 0, so it is unclear where the model's classes start".into());
    }
    Ok(names)
}

fn fitted(mut names: Vec<Option<String>>, classes: usize) -> Result<Vec<Option<String>>, LabelError> {
    let is_background = |name: &str| name.trim_matches('_').eq_ignore_ascii_case(BACKGROUND);
    let first_is_spare = names.first().is_some_and(|first| first.as_deref().is_none_or(is_background));
    match names.len() {
        count if count == classes => {}
        count if count - count.min(1) == classes && first_is_spare => drop(names.remove(0)),
        IMAGENET_CLASSES if classes == IMAGENET_CLASSES + 1 && !first_is_spare => {
            names.insert(0, Some(BACKGROUND.into()))
        }
        count => return Err(LabelError::Count { labels: count - usize::from(names.first() == Some(&None)), classes }),
    }
    Ok(names)
}

/// Whether a word is the identifier of a WordNet synset, as `n01440764` is.
fn is_synset(word: &str) -> bool {
    word.strip_prefix('n').is_some_and(|digits| digits.len() == 8 && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
