//! Real traffic: public captures from the folder that `GANNET_DATA` names, and a live interface.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::network::kinds;
use crate::sandbox::Sandbox;

fn data() -> String {
    std::env::var("GANNET_DATA").expect("GANNET_DATA names the data folder") + "/network"
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn public_attacks_raise_their_kind_and_benign_captures_little() {
    let (sandbox, table) = (Sandbox::new(), std::fs::read_to_string(data() + "/attack-kinds.tsv").unwrap());
    let attacks: Vec<_> = table
        .lines()
        .skip(1)
        .filter_map(|line| line.split_once('\t'))
        .filter(|row| row.1 != "optional")
        .collect();
    let is_found = |(capture, kind): &&(&str, &str)| {
        let outcome = sandbox.run(&format!("scan {}/attack/{capture}", data()));
        assert!(outcome.rows().len() <= 10, "{capture}");
        kinds(&outcome).contains(kind)
    };
    assert!(attacks.len() > 15 && attacks.iter().filter(is_found).count() * 100 >= attacks.len() * 85);

    let paths = std::fs::read_dir(data() + "/benign")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let alerts: Vec<_> =
        paths.flat_map(|path| sandbox.run(&format!("scan {}", path.display())).rows()).collect();
    let (names, behaviours): (Vec<_>, Vec<_>) = alerts.iter().partition(|alert| alert["kind"] == "url");
    assert!(names.len() <= 2 && behaviours.len() <= 2, "{alerts:?}");
}

/// A network namespace that is joined to nothing but what the test adds.
struct Namespace(String);

impl Namespace {
    fn new(side: &str) -> Self {
        let name = format!("gannet-test-{}-{side}", std::process::id());
        assert!(Command::new("ip").args(["netns", "add", &name]).status().unwrap().success());
        Self(name)
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new("ip");
        command
            .args(["netns", "exec", &self.0, program])
            .args(arguments.split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn run(&self, program: &str, arguments: &str) {
        let output = self.command(program, arguments).output().unwrap();
        assert!(output.status.success(), "{program} {arguments}: {output:?}");
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.0]).status();
    }
}

#[test]
#[ignore = "needs root, iproute2, nmap and python3"]
fn watch_reports_a_scan_as_it_happens_and_counts_drops() {
    let (client, server) = (Namespace::new("client"), Namespace::new("server"));
    client.run("ip", &format!("link add wire type veth peer name wire netns {}", server.0));
    for (side, address) in [(&client, "198.18.0.1/30"), (&server, "198.18.0.2/30")] {
        side.run("ip", &format!("address add {address} dev wire"));
        side.run("ip", "link set wire up");
    }
    let mut gannet =
        server.command(env!("CARGO_BIN_EXE_gannet"), "watch wire --duration 60").spawn().unwrap();
    let mut notes = BufReader::new(gannet.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut alerts = BufReader::new(gannet.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(notes.next().unwrap(), "listening on wire");

    client.run("nmap", "-n -Pn -sS -p 1-500 198.18.0.2");
    let alert: serde_json::Value = serde_json::from_str(&alerts.next().unwrap()).unwrap();
    assert_eq!([&alert["kind"], &alert["src"], &alert["dst"]], ["scan", "198.18.0.1", "198.18.0.2"]);

    // While it is stopped, more is sent than the kernel will queue for it.
    let signal = |name: &str| client.run("bash", &format!("-c kill\t-{name}\t{}", gannet.id()));
    let flood = "import\tsocket;s=socket.socket(type=2);[s.sendto(bytes(1400),('198.18.0.2',9))for\t_\tin\trange(150000)]";
    signal("STOP");
    client.run("python3", &format!("-c {flood}"));
    signal("CONT");
    assert!(notes.next().unwrap().contains("packets have been dropped"));
    signal("INT");
    assert!(notes.any(|note| note.contains("were dropped before they could be read")));
    let later: Vec<String> = alerts.collect();
    std::assert_matches!(&later[..], [alert] if alert.contains(r#""kind":"flood""#));
    assert_eq!(gannet.wait().unwrap().code(), Some(1));
}
