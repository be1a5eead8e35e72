//! Label files in the forms that people have.
#![cfg(feature = "labels")]

use bamako_model::labels::parse;

const ANIMALS: [&str; 3] = ["cat", "sea lion", "no"];

#[test]
fn every_form_gives_the_names_in_the_order_of_their_classes() {
    for text in [
        "cat\nsea lion\nno",
        "__background__\ncat\nsea lion\nno",
        "n02123045 cat\nn02077923 sea lion\nn00000001 no",
        "2 no\n0 cat\n1 sea lion",
        "# classes\n2:no\n\n0: 'cat'\n1\tsea lion",
        "3. no\n1. cat\n2. sea lion",
        "0 background\n3 no\n2 sea lion\n1 n02123045 cat",
        "number;animal\n2;no\n0;cat\n1;\"sea lion\"",
        "no,2\ncat,0\nsea lion,1",
        "no 2\ncat 0\nsea lion 1",
        "index,mid,display_name\n2,/m/2,no\n0,/m/0,cat\n,,\n1,/m/1,\"sea lion\"",
        "Animals\nsep=;\nid;label;size\n2;no;1\n  \n0;cat;2\n1.0;sea lion;3",
        "2.0,no,\n,\n0.0,cat,\n1.0,sea lion,",
        "Name\tID\nno\t2\ncat\t0\nsea lion\t1",
        "[\"cat\",\n\"sea lion\",\n\"no\"]",
        r#"{"2": "no", "0": "cat", "1": "sea lion"}"#,
        r#"{"no": 2, "cat": 0, "sea lion": 1}"#,
        r#"{"0": ["n02123045", "cat"], "2": ["n00000001", "no"], "1": ["n02077923", "sea lion"]}"#,
        r#"{"hidden_size": 8, "label2id": {"LABEL_0": 0}, "id2label": {"1": "sea lion", "0": "cat", "2": "no"}}"#,
        r#"{"categories": [{"id": 3, "name": "no"}, {"id": 1, "name": "cat"}, {"id": 2, "name": "sea lion"}]}"#,
        "{0: 'cat',\n 1: \"sea lion\",\n 2: 'no'}",
        "train: images\nnc: 3\nnames: ['cat', 'sea lion', no]",
        "# A data set\npath: ../animals\nnames:\n  2: no\n  0: cat # small\n  1: sea lion\ndownload: |\n  names = load()",
        "names:\n- cat\n- sea lion\n- no",
        "- cat\n- sea lion\n- no",
    ] {
        let as_windows_saves_it = format!("\u{feff}{text}\n\n").replace('\n', "\r\n");
        for file in [text.into(), as_windows_saves_it, text.replace('\n', "\r")] {
            assert_eq!(parse(file.as_bytes(), Some(3)).map_err(|error| format!("{file}: {error}")).unwrap(), ANIMALS);
        }
    }
}

#[test]
fn names_that_only_resemble_another_form_stay_whole() {
    for names in [
        ["2", "0", "1"],
        ["100 km/h", "20 km/h", "stop"],
        ["1 star", "2 stars", "3 stars"],
        ["1 cent", "5 pence", "20 euros"],
        ["Grade 1", "Grade 3", "Grade 2"],
        ["0-2", "3-9", "10-19"],
        ["[PAD]", "[UNK]", "#"],
        ["tench, Tinca tinca", "", "train"],
    ] {
        assert_eq!(parse(names.join("\n").as_bytes(), Some(3)).unwrap(), names);
    }
}

#[test]
fn a_skipped_number_keeps_the_later_classes_in_place() {
    for classes in [Some(4), None] {
        assert_eq!(parse(b"0 person\n1 bicycle\n3 car", classes).unwrap(), ["person", "bicycle", "class 2", "car"]);
    }
    assert!(parse(b"1 person\n2 bicycle", None).unwrap_err().to_string().contains("none has the number 0"));
}

#[test]
fn what_cannot_be_read_is_named() {
    for (text, cause) in [
        ("item {\n id: 1 name: 'cat'\n}", "label map"),
        ("<?xml version=\"1.0\"?>\n<labels>\n</labels>", "XML"),
        ("classes = 3\ntrain = list.txt\nnames = animals.names", "settings"),
        ("[\"cat\",\n\"dog\",\n\"cow\"", "look like JSON, but do not parse"),
        ("{\n\"hidden_size\": 0.5\n}", "no list or map of names"),
        ("train: images\nval: images\nnc: 3", "look like YAML"),
        ("0 cat\n1 dog\n1 cow", "class 1 is `dog` and is then named again"),
        (r#"{"0": "cat", "1": "dog", "1": "hen", "2": "cow"}"#, "duplicate"),
        ("0 cat\ndog\n2 cow", "line 2 has no number"),
        ("n/a,dog\n0,cat\n2,cow", "line 1 has no number"),
        ("Grade 1\nGrade 2", "2 labels"),
        (r#"[{"id": 2, "name": "cat"}, {"name": "dog"}, {"id": 0, "name": "cow"}]"#, "no list or map"),
        ("9 cat\n0 dog\n1 cow", "no class 9"),
        ("id,name\n0,cat\nfirst,dog", "`first` is not a class's number"),
        ("names: [cat, dog]", "2 labels, but the model's first output has 3"),
        ("", "0 labels"),
    ] {
        let error = parse(text.as_bytes(), Some(3)).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
