//! The table in `docs/operators.md` against the importers' own lists.
#![cfg(all(feature = "onnx", feature = "tflite"))]

use bamako_model::Format;

#[test]
fn the_table_names_each_operator_once() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operators.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Kind |")).take_while(|line| line.starts_with('|'));
    for (format, column) in [(Format::Onnx, 3), (Format::Tflite, 4)] {
        let cells = rows.clone().skip(2).map(|row| row.split('|').nth(column).unwrap());
        let names = cells.flat_map(str::split_whitespace);
        let mut listed: Vec<_> = names.map(|name| name.trim_matches(['`', '†'])).collect();
        listed.sort_unstable();
        // The importers search their lists by halving, so those must be sorted too.
        assert_eq!(listed, format.operators(), "{format}");
    }
}
