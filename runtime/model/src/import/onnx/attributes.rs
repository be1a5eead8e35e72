//! A node's attributes. Each must be asked for, so that one that no mapping knows is a refusal.

use std::cell::Cell;

use super::{invalid, proto, unsupported};
use crate::Error;

/// The codes of `AttributeProto.AttributeType`.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Float = 1,
    Int = 2,
    Text = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Texts = 8,
}

pub struct Attributes<'m>(Vec<(&'m proto::Attribute, Cell<bool>)>);

impl<'m> Attributes<'m> {
    pub fn of(node: &'m proto::Node) -> Self {
        Self(node.attribute.iter().map(|attribute| (attribute, Cell::new(false))).collect())
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.find(name, Kind::Int).map(|attribute| attribute.i)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.int(name).map_or(default, |value| value != 0)
    }

    pub fn float(&self, name: &str) -> Option<f32> {
        self.find(name, Kind::Float).map(|attribute| attribute.f)
    }

    pub fn ints(&self, name: &str) -> Option<&'m [i64]> {
        self.find(name, Kind::Ints).map(|attribute| &attribute.ints[..])
    }

    pub fn floats(&self, name: &str) -> Option<&'m [f32]> {
        self.find(name, Kind::Floats).map(|attribute| &attribute.floats[..])
    }

    pub fn text(&self, name: &str) -> Option<&'m str> {
        self.find(name, Kind::Text).map(|attribute| as_text(&attribute.s))
    }

    pub fn texts(&self, name: &str) -> Option<Vec<&'m str>> {
        self.find(name, Kind::Texts).map(|attribute| attribute.strings.iter().map(|text| as_text(text)).collect())
    }

    pub fn tensor(&self, name: &str) -> Option<&'m proto::Tensor> {
        self.find(name, Kind::Tensor)?.t.as_deref()
    }

    pub fn graph(&self, name: &str) -> Option<&'m proto::Graph> {
        self.find(name, Kind::Graph)?.g.as_deref()
    }

    /// What a text attribute selects. The first choice is the default.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T, Error> {
        let text = self.text(name).filter(|text| !text.is_empty()).unwrap_or(choices[0].0);
        let found = choices.iter().find(|(spelling, _)| *spelling == text);
        found.map(|&(_, value)| value).ok_or_else(|| unsupported(format!("`{name}` = `{text}` is not supported")))
    }

    /// An integer that must be there, and be above 0.
    pub fn positive(&self, name: &str) -> Result<usize, Error> {
        let value = self.int(name).and_then(|value| usize::try_from(value).ok()).filter(|&value| value > 0);
        value.ok_or_else(|| invalid(format!("`{name}` must be positive")))
    }

    /// Accepts attributes that cannot change the result.
    pub fn ignore(&self, names: &[&str]) {
        self.0.iter().filter(|(attribute, _)| names.contains(&&*attribute.name)).for_each(|(_, seen)| seen.set(true));
    }

    pub fn check_all_seen(&self) -> Result<(), Error> {
        let unseen = self.0.iter().filter(|(_, seen)| !seen.get());
        match &unseen.map(|(attribute, _)| format!("`{}`", attribute.name)).collect::<Vec<_>>()[..] {
            [] => Ok(()),
            [name] => Err(unsupported(format!("the attribute {name} is not supported"))),
            names => Err(unsupported(format!("the attributes {} are not supported", names.join(", ")))),
        }
    }

    /// One of another kind stays unseen.
    fn find(&self, name: &str, kind: Kind) -> Option<&'m proto::Attribute> {
        let (attribute, seen) = self.0.iter().find(|(it, _)| it.name == name && it.kind == kind as i32)?;
        seen.set(true);
        Some(attribute)
    }
}

fn as_text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or("\u{fffd}")
}
