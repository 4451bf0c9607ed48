use crate::sandbox::Sandbox;

#[test]
fn every_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Sandbox::new().run(&format!("completions {shell}")).out;
        assert!(script.contains("scan") && script.contains("fetch-pages"), "{shell}");
    }
}

#[test]
fn each_command_has_a_manual_page() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run("man").out.contains(".TH gannet 1"));
    sandbox.run("man -o pages");
    assert!(
        sandbox.text("pages/gannet-scan.1").contains(r"\-\-fpr") && sandbox.path("pages/gannet.1").exists()
    );
}
