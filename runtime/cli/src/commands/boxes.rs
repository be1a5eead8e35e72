//! Prints and draws the rows of a detection stage.

use std::io::Write;

use anyhow::Result;
use image::{Rgb, RgbImage};

use super::printable;

/// Left, top, right, bottom, score and class.
pub type Row = [f32; 6];

const COLOURS: [[u8; 3]; 6] = [[0, 230, 0], [255, 60, 60], [0, 170, 255], [255, 220, 0], [255, 0, 255], [0, 255, 220]];

/// The rows that hold boxes.
pub fn found(values: &[f32]) -> Vec<Row> {
    values.as_chunks().0.iter().copied().take_while(|&[.., score, _]: &Row| score > 0.0).collect()
}

pub fn print(rows: &[Row], labels: &[String], out: &mut dyn Write) -> Result<()> {
    for &[left, top, right, bottom, score, class] in rows {
        let label = labels.get(class as usize).map_or_else(|| format!("class {class}"), |label| printable(label));
        writeln!(out, "{score:8.4}  {label}, from ({left:.0}, {top:.0}) to ({right:.0}, {bottom:.0})")?;
    }
    Ok(())
}

/// Outlines each box in the colour of its class, with the best one on top.
pub fn draw(rows: &[Row], photo: &mut RgbImage) {
    let thickness = (photo.width().max(photo.height()) / 300).max(1);
    for &[left, top, right, bottom, _, class] in rows.iter().rev() {
        let columns = left.round() as u32..photo.width().min(right.round() as u32);
        let lines = top.round() as u32..photo.height().min(bottom.round() as u32);
        for (x, y) in lines.clone().flat_map(|y| columns.clone().map(move |x| (x, y))) {
            if (x - columns.start).min(columns.end - 1 - x).min(y - lines.start).min(lines.end - 1 - y) < thickness {
                photo.put_pixel(x, y, Rgb(COLOURS[class as usize % COLOURS.len()]));
            }
        }
    }
}
