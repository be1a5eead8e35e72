//! Makes each block of Rust in the README and in `docs/` a doctest.
//!
//! The programs run in this package's folder, where they find the tutorial's `edges.onnx`. One that needs any other file
//! is fenced as `rust,no_run`, and a block without `main` is only compiled.
#![doc(test(attr(deny(warnings), allow(dead_code))))]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const COMPILED: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    audio: "docs/audio.md",
    camera: "docs/camera.md",
    contexts: "docs/contexts.md",
    decoding: "docs/decoding.md",
    functions: "docs/functions.md",
    gles: "docs/gles.md",
    importing: "docs/importing.md",
    networks: "docs/networks.md",
    profiler: "docs/profiler.md",
    program_cache: "docs/program-cache.md",
    sizes: "docs/sizes.md",
    testing: "docs/testing.md",
    tflite: "docs/tflite.md",
    tuning: "docs/tuning.md",
    tutorial: "docs/tutorial.md",
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        path::{Path, PathBuf},
    };

    use super::COMPILED;

    /// The page that shows private code. Its blocks are excerpts, which compile where they stand in the source.
    const EXCERPTS: &str = "docs/adding-an-operator.md";

    struct Block {
        page: String,
        /// What follows the opening fence.
        tag: String,
        lines: Vec<String>,
    }

    fn root() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
    }

    fn rust_blocks() -> Vec<Block> {
        let root = root();
        let files = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
        let pages = files.map(|name| format!("docs/{}", name.display())).filter(|page| page.ends_with(".md"));

        let mut blocks = Vec::new();
        for page in pages.chain(["README.md".into()]) {
            let text = fs::read_to_string(root.join(&page)).unwrap();
            let mut lines = text.lines().map(str::trim);
            while let Some(tag) = lines.find_map(|line| line.strip_prefix("```")) {
                let lines = lines.by_ref().take_while(|line| *line != "```").map(String::from).collect();
                // To rustdoc, a block that names no language is Rust.
                if tag.is_empty() || tag.starts_with("rust") || tag == "rs" || page == EXCERPTS {
                    blocks.push(Block { page: page.clone(), tag: tag.into(), lines });
                }
            }
        }
        assert!(!blocks.is_empty());
        blocks
    }

    #[test]
    fn every_page_with_rust_is_compiled() {
        for Block { page, .. } in rust_blocks() {
            assert!(COMPILED.contains(&&*page) || page == EXCERPTS, "add {page} to `pages!`");
        }
    }

    #[test]
    fn every_excerpt_is_in_the_file_that_it_names() {
        let excerpts: Vec<_> = rust_blocks().into_iter().filter(|block| block.page == EXCERPTS).collect();
        assert!(!excerpts.is_empty());
        for Block { lines, .. } in excerpts {
            let path = lines[0].strip_prefix("// ").expect("an excerpt starts with its file's name");
            let source = fs::read_to_string(root().join(path)).unwrap();
            let source: Vec<_> = source.lines().map(str::trim).collect();
            assert!(source.windows(lines.len() - 1).any(|part| part == &lines[1..]), "{path} lacks `{}`", lines[1]);
        }
    }

    #[test]
    fn every_block_can_be_pasted() {
        for Block { page, tag, lines } in rust_blocks().iter().filter(|block| COMPILED.contains(&&*block.page)) {
            assert!(tag == "rust" || tag == "rust,no_run", "{page} has a block that is fenced as `{tag}`");
            let is_hidden = |line: &String| line == "#" || line.starts_with("# ");
            assert!(!lines.iter().any(is_hidden), "{page} has a line that only rustdoc would hide");
            let is_function = |line: &String| line.starts_with("fn ") || line.starts_with("pub fn ");
            assert!(lines.iter().any(is_function), "{page} has statements outside a function");
        }
    }
}
