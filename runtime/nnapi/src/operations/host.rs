//! The two operations that search and hash, which a GPU does badly.

use crate::{
    error::{Result, bad_data, require},
    operand::Tensor,
};

const SPARSE: i32 = 1;
const DENSE: i32 = 2;

/// The row of each key that is looked up, or zeros, and whether it was found.
pub fn hashtable_lookup(inputs: &[Option<Tensor>]) -> Result<Vec<Tensor<'static>>> {
    let [Some(lookups), Some(keys), Some(table)] = inputs else { return bad_data("no input can be omitted") };
    require(
        lookups.shape.len() == 1 && keys.shape == table.shape[..1],
        "there must be a list of keys, one for each row",
    )?;
    let (rows, mut found, mut hits): (Vec<_>, _, _) = (table.rows().collect(), Vec::new(), Vec::new());
    for &lookup in lookups.words() {
        let row = keys.words().binary_search_by_key(&i32::from_ne_bytes(lookup), |&key| i32::from_ne_bytes(key));
        match row {
            Ok(row) => found.extend(rows[row]),
            Err(_) => found.resize(found.len() + rows[0].len(), 0),
        }
        hits.push(u8::from(row.is_ok()));
    }
    Ok(vec![
        Tensor { shape: [&lookups.shape, &table.shape[1..]].concat(), bytes: found.into() },
        Tensor { shape: lookups.shape.clone(), bytes: hits.into() },
    ])
}

/// Each seed gives a bit: the sign of the weighted sum of the rows' fingerprints under that seed.
pub fn lsh_projection(inputs: &[Option<Tensor>]) -> Result<Vec<Tensor<'static>>> {
    let [Some(seeds), Some(x), weights, Some(kind)] = inputs else {
        return bad_data("only the weights can be omitted");
    };
    let [_, width @ 1..=32] = seeds.shape[..] else {
        return bad_data("the seeds must be a matrix of up to 32 columns");
    };
    require(weights.iter().all(|weights| weights.shape == x.shape[..1]), "there must be a weight for each row")?;
    let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| f32::from_ne_bytes(weights.words()[row]).into());
    let bit = |seed: &[u8; 4]| {
        let term = |(row, bytes)| weight(row) * farmhash::fingerprint64(&[&seed[..], bytes].concat()) as i64 as f64;
        i32::from(x.rows().enumerate().map(term).sum::<f64>() > 0.0)
    };
    let bits: Vec<_> = seeds.words().iter().map(bit).collect();
    let words = match i32::from_ne_bytes(kind.words()[0]) {
        SPARSE => bits.chunks(width).map(|bits| bits.iter().fold(0, |word, bit| word << 1 | bit)).collect(),
        DENSE => bits,
        kind => return bad_data(format_args!("{kind} is no type of projection")),
    };
    Ok(vec![Tensor { shape: vec![words.len()], bytes: words.iter().flat_map(|word| word.to_ne_bytes()).collect() }])
}
