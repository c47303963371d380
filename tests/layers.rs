//! Dependencies point one way. In each crate a top-level module uses only those before it, and in the engine no files
//! import each other in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

const ENGINE: &str = "state width value address model platform options x87 vector memory cpu bus decode context semantics blocks \
    interp runtime codegen lower backend tiering engine";
const PC: &str =
    "clock hex link card notices screen host devices service bios dos kernel machine bundle browser frontend";

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// A file's code, without its comments and its tests.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| !line.starts_with("mod tests {"));
    lines.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n")
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The names that come straight after each `prefix`, or at the top level of the braces that do.
fn names_after(code: &str, prefix: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for rest in code.split(prefix).skip(1) {
        let (mut depth, mut starts) = (0, vec![0]);
        for (at, character) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(character == '{') - i32::from(character == '}');
            starts.extend((depth == 1 && matches!(character, '{' | ',')).then_some(at + 1));
            if depth == 0 {
                break;
            }
        }
        names.extend(
            starts.into_iter().map(|at| rest[at..].trim_start().chars().take_while(|&c| is_in_name(c)).collect()),
        );
    }
    names.remove("");
    names
}

fn check_order(root: &str, order: &str) {
    let (root, order): (_, Vec<_>) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join(root), order.split_whitespace().collect());
    // A name that the crate exports stands for the module before it in that `use`.
    let (library, mut homes, mut home) = (code(&root.join("lib.rs")), BTreeMap::new(), 0);
    for word in library[library.find("pub use").unwrap()..].split(|c| !is_in_name(c)) {
        home = order.iter().position(|&module| module == word).unwrap_or(home);
        homes.insert(word, home);
    }
    homes.extend(order.iter().copied().zip(0..));
    // The engine's exported macros are those of its lowest module.
    homes.extend(["choice", "record", "wrapper"].map(|name| (name, 0)));
    for path in sources(&root) {
        let module = path.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if !matches!(module, "lib" | "main") {
            let level =
                order.iter().position(|&other| other == module).unwrap_or_else(|| panic!("{module} has no place"));
            for name in names_after(&code(&path), "crate::") {
                assert!(homes[&*name] <= level, "{} uses {name}, which is above it", path.display());
            }
        }
    }
}

#[test]
fn the_engines_modules_use_only_those_below_them() {
    check_order("jit/src", ENGINE);
}

#[test]
fn the_pcs_modules_use_only_those_below_them() {
    check_order("src", PC);
}

#[test]
fn no_files_of_the_engine_import_each_other_in_a_circle() {
    check_no_circles("jit/src");
}

#[test]
fn no_files_of_the_dpmi_host_or_the_kernel_loader_import_each_other_in_a_circle() {
    check_no_circles("src/dos/dpmi");
    check_no_circles("src/kernel");
}

fn check_no_circles(folder: &str) {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let siblings = |path: &PathBuf| {
        // In a module that is written inline, `super` is the file itself.
        let code = code(path);
        let outer = code.lines().take_while(|line| !(line.starts_with("mod ") && line.ends_with('{')));
        let names = names_after(&outer.collect::<Vec<_>>().join("\n"), "super::").into_iter();
        names.map(|name| path.with_file_name(name + ".rs")).filter(|other| files.contains(other)).collect::<Vec<_>>()
    };
    let mut left: BTreeMap<_, _> = files.iter().map(|path| (path.clone(), siblings(path))).collect();
    while let Some(leaf) = left.iter().find(|(_, used)| !used.iter().any(|other| left.contains_key(other))) {
        left.remove(&leaf.0.clone());
    }
    assert_eq!(left.into_keys().collect::<Vec<_>>(), Vec::<PathBuf>::new());
}
