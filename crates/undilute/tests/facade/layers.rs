//! No modules of the facade import each other in a circle.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

fn code_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_under(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn each_module_uses_only_those_declared_in_an_earlier_group() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (root, mut layers) = (code_under(&source.join("lib")), HashMap::new());
    for (layer, group) in root.split("\n\n").enumerate() {
        let names = group.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
        layers.extend(names.map(|name| (name, layer)));
    }
    assert!(layers.len() > 15);
    for (&module, layer) in &layers {
        let code = code_under(&source.join(module));
        let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in lines.flat_map(|line| line.split("crate::").skip(1)) {
            let used = path.split(':').next().unwrap();
            let is_below = layers.get(used).is_some_and(|other| other < layer);
            assert!(is_below || used == module, "{module} uses crate::{path}");
        }
    }
}
