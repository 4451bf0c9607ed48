//! The README and the manual name only files, headings and options that exist.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::sandbox::Sandbox;

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let manual = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = manual.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let with_text = |path: PathBuf| (path.clone(), std::fs::read_to_string(path).unwrap());
    paths.chain([root.join("README.md")]).map(with_text).collect()
}

/// The anchors that GitHub gives the headings of a page.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    prose.filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn options(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| word.len() > 2 && word.starts_with("--"))
}

#[test]
fn every_link_leads_somewhere() {
    let (mut checked, mut broken) = (0, Vec::new());
    for (path, page) in pages() {
        let links = page.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", path.display()));
            }
            checked += 1;
        }
    }
    assert!(checked > 100 && broken.is_empty(), "{broken:#?}");
}

/// Each command with its options.
fn commands() -> BTreeMap<String, BTreeSet<String>> {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").out;
    let listed =
        help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let with_options = |name: &str| {
        let help = sandbox.run(&format!("{name} --help")).out;
        let defined = help.lines().filter(|line| line.trim_start().starts_with('-'));
        (name.to_owned(), defined.filter_map(|line| options(line).next()).map(str::to_owned).collect())
    };
    listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|&name| name != "help")
        .map(with_options)
        .collect()
}

#[test]
fn the_manual_and_the_commands_have_the_same_options() {
    let (commands, mut named, mut unknown) = (commands(), BTreeSet::new(), Vec::new());
    let all: BTreeSet<String> = commands.values().flatten().cloned().collect();
    for (path, page) in pages() {
        // Fences are three backticks, so every second piece is code either way.
        let code = page.split('`').skip(1).step_by(2).flat_map(str::lines).flat_map(|line| line.split(" | "));
        for line in code {
            let call =
                line.split(" #").next().unwrap().trim_start_matches("sudo ").trim_start_matches("gannet ");
            let known = match commands.get(call.split(' ').next().unwrap()) {
                Some(own) => own,
                None if call.starts_with("--") => &all,
                None => continue,
            };
            named.extend(options(call).map(str::to_owned));
            let strange = options(call).filter(|&option| !known.contains(option));
            unknown.extend(strange.map(|option| format!("{}: {option} in `{call}`", path.display())));
        }
    }
    // The manual writes `-o`.
    named.extend(["--help", "--output"].map(String::from));
    let undocumented: Vec<_> = all.difference(&named).collect();
    assert!(unknown.is_empty() && undocumented.is_empty(), "{unknown:#?} {undocumented:#?}");
}
