//! Model files. An input names a stored model and one of its sections, and lists edits to that.
#![no_main]

#[path = "../../crates/gannet-core/tests/models/damage.rs"]
mod damage;

use std::sync::LazyLock;

use damage::Sections;

static MODELS: LazyLock<Vec<(String, Sections)>> =
    LazyLock::new(|| Sections::in_folder(gannet_fuzz::MODELS.as_ref()));

fn run(input: &[u8]) {
    let [model, section, edits @ ..] = input else { return };
    let mut model = MODELS[usize::from(*model) % MODELS.len()].1.clone();
    let section = usize::from(*section) % model.0.len();
    model.edit(section, edits);
    let _ = model.exercise(section, &*gannet_fuzz::URLS);
}

fn seeds() -> impl Iterator<Item = [u8; 7]> {
    let of_model =
        |model: usize| (0..MODELS[model].1.0.len()).map(move |section| [model as u8, section as u8]);
    (0..MODELS.len()).flat_map(of_model).map(|[model, section]| [model, section, 9, 0, 0, 1, 2])
}

gannet_fuzz::target!(run, seeds());
