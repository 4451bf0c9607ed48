//! Model files under accident and abuse.

use crate::sandbox::{Sandbox, flows};

#[test]
fn a_damaged_or_newer_file_is_refused_clearly() {
    let sandbox = Sandbox::new();
    sandbox.write("data.csv", flows(0..200)).run("train data.csv -o model --set trees=3");
    let model = sandbox.read("model");
    let changed = |at: usize| {
        let mut bytes = model.clone();
        bytes[at] ^= 2;
        bytes
    };
    for (bytes, cause) in [
        (model[..model.len() - 1].to_vec(), "truncated"),
        (model[..10].to_vec(), "truncated"),
        (changed(model.len() / 2), "checksum"),
        ([&model[..], b"x"].concat(), "checksum"),
        (changed(8), "newer gannet"),
        (flows(0..3).into(), "not a gannet model"),
    ] {
        sandbox.write("bad", bytes).refuses("inspect bad", &["bad: ", cause]);
    }
    sandbox.refuses("inspect builtin:mail", &["builtin:url"]);
}

#[test]
fn a_failed_or_killed_training_leaves_the_old_model_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("data.csv", flows(0..2000)).run("train data.csv -o model --set trees=3");
    let model = sandbox.read("model");
    sandbox.refuses(
        "train data.csv -o model --learner mlp --set rate=1e30 --set scaling=none",
        &["NaN", "rate"],
    );
    let mut child = sandbox
        .command("train data.csv -o model --learner lstm --set epochs=100000 --set patience=0")
        .spawn()
        .unwrap();
    std::thread::sleep(std::time::Duration::from_millis(200));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(sandbox.read("model") == model);
}
