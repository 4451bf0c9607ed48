//! A temporary folder to run gannet in, and made-up data to run it on.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const LURE: &str = "https://paypa1-secure-login.example/webscr/verify.php";
pub const PLAIN: &str = "https://en.wikipedia.org/wiki/Gannet";
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Sandbox(tempfile::TempDir);

pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn rows(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    pub fn column(&self, key: &str) -> Vec<Value> {
        self.rows().iter().map(|row| row[key].clone()).collect()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The command for `line`, whose words are set apart by single spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gannet"));
        command.current_dir(self.0.path()).args(line.split(' ')).env_remove("GANNET_TOKEN");
        command
    }

    pub fn pipe(&self, line: &str, input: impl Into<Vec<u8>>) -> Outcome {
        let output = assert_cmd::Command::from_std(self.command(line)).write_stdin(input).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { code: output.status.code().unwrap(), out, err }
    }

    /// Runs a command that must not fail.
    pub fn run(&self, line: &str) -> Outcome {
        let outcome = self.pipe(line, "");
        assert!(outcome.code < 2, "{line}: {}", outcome.err);
        outcome
    }

    /// Runs a command that must fail with a message that holds each of `causes`.
    pub fn refuses(&self, line: &str, causes: &[&str]) {
        let Outcome { code, err, .. } = self.pipe(line, "");
        assert!(
            code == 2 && !err.contains("internal error") && causes.iter().all(|cause| err.contains(cause)),
            "{line}: {code}: {err}"
        );
    }
}

/// A process that is killed when this is dropped.
pub struct Running {
    pub child: Child,
    /// The lines of its standard output and its standard error.
    lines: [Mutex<mpsc::Receiver<String>>; 2],
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let pipes: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        let lines = pipes.map(|pipe| {
            let (sender, lines) = mpsc::channel();
            std::thread::spawn(move || {
                BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            Mutex::new(lines)
        });
        Self { child, lines }
    }

    pub fn line(&self) -> String {
        self.lines[0].lock().unwrap().recv_timeout(PATIENCE).unwrap()
    }

    pub fn note(&self) -> String {
        self.lines[1].lock().unwrap().recv_timeout(PATIENCE).unwrap()
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Waits until `holds`.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it did not happen in time");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Asserts that a row's reasons sum to its raw score.
pub fn assert_reasons_add_up(row: &Value) {
    let sum: f64 =
        row["reasons"].as_array().unwrap().iter().map(|reason| number(&reason["contribution"])).sum();
    assert!((sum - number(&row["raw_score"])).abs() < 1e-3, "{row}");
}

/// A number below `bound`, fixed by a row and a stream.
pub fn draw(row: usize, stream: u64, bound: u64) -> u64 {
    let bits = (row as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        ^ (stream + 1).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    ((bits ^ bits >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 33) % bound
}

pub fn lines(rows: std::ops::Range<usize>, heading: &str, line: impl Fn(usize) -> String) -> String {
    [heading.to_owned()].into_iter().chain(rows.map(line)).map(|line| line + "\n").collect()
}

/// Every fourth flow is an attack: a flood with many bytes, or a probe that is short and on `ssh`.
pub fn flows(rows: std::ops::Range<usize>) -> String {
    lines(rows, "bytes,seconds,service,label", |row| {
        let (mut bytes, mut seconds) = (draw(row, 0, 1000), draw(row, 1, 900) as f64 / 8.0 + 1.0);
        let (mut service, mut label) =
            (["http", "dns", "ssh", "smtp", "ntp", ""][draw(row, 2, 6) as usize], "normal");
        match row % 8 {
            0 => (bytes, label) = (bytes + 980, "flood"),
            4 => (seconds, service, label) = (seconds / 64.0, "ssh", "probe"),
            _ => {}
        }
        format!("{bytes},{seconds},{service},{label}")
    })
}

pub fn word(row: usize) -> String {
    (0..8).map(|letter| char::from(b'a' + draw(row, 10 + letter, 26) as u8)).collect()
}

/// Every fourth URL is a lure, under a reserved top-level domain. Later rows have later dates.
pub fn urls(rows: std::ops::Range<usize>) -> String {
    lines(rows, "url,label,date,source", |row| {
        let date = format!("{}-{:02}-01", 2000 + row / 1200, 1 + row / 100 % 12);
        match row % 4 {
            0 => format!(
                "http://{}.example/{}/verify{}.php,phishing,{date},feed",
                word(row),
                word(row + 1),
                draw(row, 0, 99)
            ),
            _ => format!("https://{}.example/news/{},benign,{date},crawl", word(row), word(row + 2)),
        }
    })
}
