//! Finds the outputs that feed inputs of the next run, from [`ImportOptions::state`] and [`ImportOptions::cache`].

use super::{ImportOptions, sizes::unknown};
use crate::Error;

/// How exporters name the two sides of a decoder's cache.
const CACHE_PREFIXES: [(&str, &str); 2] = [("past_key_values", "present"), ("past", "present")];

/// An output and the input that it feeds, by their places in the model's lists.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct StatePair {
    pub output: usize,
    pub input: usize,
}

impl ImportOptions {
    /// The pairs among the model's inputs and outputs, in the order of the inputs.
    pub(super) fn state_pairs(&self, inputs: &[&str], outputs: &[&str]) -> Result<Vec<StatePair>, Error> {
        let place = |what: &str, names: &[&str], name: &str| {
            let known = || names.iter().map(|&name| name.into()).collect();
            names.iter().position(|&other| other == name).ok_or_else(|| unknown(what, name, known()))
        };
        let mut pairs = Vec::new();
        for (output, input) in &self.state {
            pairs.push(StatePair { output: place("output", outputs, output)?, input: place("input", inputs, input)? });
        }
        if self.cache {
            let pair = |(input, name)| Some(StatePair { input, output: cache_output(name, outputs)? });
            let cache: Vec<_> = inputs.iter().copied().enumerate().filter_map(pair).collect();
            if cache.is_empty() {
                let usual = "`past_key_values.*` with outputs `present.*`";
                return Err(Error::Invalid(format!("the model has no cache, such as inputs {usual}; name the pairs")));
            }
            pairs.extend(cache);
        }
        pairs.sort_by_key(|pair| pair.input);
        pairs.dedup();
        match pairs.windows(2).find(|both| both[0].input == both[1].input) {
            Some(both) => Err(Error::Invalid(format!("two outputs feed the input `{}`", inputs[both[0].input]))),
            None => Ok(pairs),
        }
    }
}

fn cache_output(input: &str, outputs: &[&str]) -> Option<usize> {
    CACHE_PREFIXES.iter().find_map(|(past, present)| {
        let rest = input.strip_prefix(past)?;
        outputs.iter().position(|output| output.strip_prefix(present) == Some(rest))
    })
}
