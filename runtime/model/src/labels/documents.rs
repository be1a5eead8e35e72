//! Labels in JSON and YAML. Python's lists and dictionaries, as `print` writes them, are YAML too.

use serde_norway::Value;

use super::{Entries, LabelError, is_synset};

/// The keys under which a configuration holds its labels, the most trusted first.
const LIST_KEYS: [&str; 7] = ["id2label", "names", "labels", "classes", "class_names", "categories", "label2id"];
/// The keys of a record that describes one class.
pub(super) const NUMBER_KEYS: [&str; 6] = ["index", "id", "class_id", "label_id", "class_index", "idx"];
pub(super) const NAME_KEYS: [&str; 6] = ["display_name", "name", "class_name", "label_name", "label", "class"];

/// The entries, if the text is such a document.
pub(super) fn read(text: &str) -> Result<Option<Entries>, LabelError> {
    let Some(form) = form_of(text)? else { return Ok(None) };
    let invalid = |cause| LabelError::Invalid { form, cause };
    let document: Value = serde_json::from_str(text).or_else(|json_error| {
        let cause = |yaml_error: serde_norway::Error| match form {
            "JSON" => format!("do not parse: {json_error}"),
            _ => format!("do not parse: {yaml_error}"),
        };
        serde_norway::from_str(text).map_err(cause).map_err(invalid)
    })?;
    let is_list = |value: &&Value| value.is_sequence() || value.is_mapping();
    let list = LIST_KEYS.iter().find_map(|&key| document.get(key).filter(is_list));
    let unknown = || invalid(format!("hold no list or map of names, alone or under one of: {}", LIST_KEYS.join(", ")));
    entries(list.unwrap_or(&document)).map(Some).ok_or_else(unknown)
}

/// The kind of document, or none for lines of text.
fn form_of(text: &str) -> Result<Option<&'static str>, LabelError> {
    let content = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let Some(first) = content().next() else { return Ok(None) };
    let has_key = |separator: char, keys: &[&str]| {
        content().any(|line| {
            line.split_once(separator).is_some_and(|(key, _)| keys.contains(&key.trim_matches(['{', '"', ' '])))
        })
    };
    // A vocabulary may start with a token such as `[PAD]`.
    let is_token = first.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).is_some_and(|word| {
        content().nth(1).is_some() && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    });
    let is_item_list = content().all(|line| line.starts_with("- "));
    if first.starts_with("<?xml") {
        Err(LabelError::Form("XML"))
    } else if first.strip_prefix("item").is_some_and(|rest| rest.trim_start_matches([' ', ':']).starts_with('{')) {
        Err(LabelError::Form("a TensorFlow label map (pbtxt)"))
    } else if first.starts_with(['{', '[']) && !is_token {
        Ok(Some("JSON"))
    } else if first == "---" || is_item_list || has_key(':', &LIST_KEYS) || has_key(':', &["nc"]) {
        // This comes before the test for source code, since a data set's file may hold the script that downloads it.
        Ok(Some("YAML"))
    } else if has_key('=', &LIST_KEYS) {
        Err(LabelError::Form("settings or source code, with a line such as `names = ...`"))
    } else {
        Ok(None)
    }
}

fn entries(list: &Value) -> Option<Entries> {
    match list {
        Value::Sequence(items) if items.iter().any(|item| record(item).is_some()) => {
            items.iter().map(record).collect::<Option<_>>().map(Entries::Numbered)
        }
        Value::Sequence(items) => items.iter().map(name).collect::<Option<_>>().map(Entries::InOrder),
        Value::Mapping(map) => {
            let by_number = map.iter().map(|(key, value)| number(key).zip(name(value))).collect::<Option<_>>();
            let by_name = || map.iter().map(|(key, value)| number(value).zip(name(key))).collect();
            by_number.or_else(by_name).map(Entries::Numbered)
        }
        _ => None,
    }
}

/// One class as `{"id": 3, "name": "car"}`.
fn record(item: &Value) -> Option<(usize, String)> {
    NUMBER_KEYS.iter().find_map(|&key| number(item.get(key)?)).zip(name(item))
}

fn number(value: &Value) -> Option<usize> {
    value.as_u64().map_or_else(|| value.as_str()?.trim().parse().ok(), |number| number.try_into().ok())
}

fn name(value: &Value) -> Option<String> {
    match value {
        Value::String(name) => Some(name.trim().into()),
        // Without quotes, YAML takes a name such as `7` or `true` for another type.
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(truth) => Some(truth.to_string()),
        // Keras's index has a synset and a name for each class.
        Value::Sequence(pair) => match &pair[..] {
            [Value::String(synset), label] if is_synset(synset) => name(label),
            _ => None,
        },
        Value::Mapping(record) => NAME_KEYS.iter().find_map(|&key| name(record.get(key)?)),
        _ => None,
    }
}
