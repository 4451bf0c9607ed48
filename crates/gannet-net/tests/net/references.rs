//! Flows beside Zeek's own expected logs, and packets beside Wireshark's counts.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use gannet_io::Source;
use gannet_net::{CONN_COLUMNS, Counts, Field, Flow, NameKind, Records};

const COMPARED: [&str; 11] = [
    "id.orig_h",
    "id.orig_p",
    "id.resp_h",
    "id.resp_p",
    "conn_state",
    "orig_pkts",
    "resp_pkts",
    "orig_ip_bytes",
    "resp_ip_bytes",
    "orig_bytes",
    "resp_bytes",
];

fn data(path: &str) -> PathBuf {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    std::env::var_os("GANNET_DATA").map_or(beside, PathBuf::from).join(path)
}

fn read(path: &Path) -> (Records, Counts) {
    crate::read_all(vec![Source::open(path.to_str().unwrap()).unwrap()]).unwrap()
}

/// Each trace that Zeek read with its default options, with the rows of its expected `log`.
fn pairs(log: &str) -> Vec<(PathBuf, Vec<HashMap<String, String>>)> {
    let text = |path: &str| {
        String::from_utf8_lossy_owned(std::fs::read(data("conformance/zeek").join(path)).unwrap())
    };
    let pair = |line: &str| {
        let [trace, baseline, _, "no"] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
        let expected = baseline.ends_with(log).then(|| text(&format!("Baseline/{baseline}")))?;
        let (mut names, mut rows) = ("", Vec::new());
        for line in expected.lines() {
            names = line.strip_prefix("#fields\t").unwrap_or(names);
            if !line.starts_with('#') {
                rows.push(
                    names.split('\t').map(String::from).zip(line.split('\t').map(String::from)).collect(),
                );
            }
        }
        Some((data("conformance/zeek/Traces").join(trace), rows))
    };
    text("PAIRS.tsv").lines().filter_map(pair).collect()
}

fn agrees(flow: &Flow, expected: &HashMap<String, String>) -> bool {
    CONN_COLUMNS.iter().zip(flow.fields()).filter(|(name, _)| COMPARED.contains(name)).all(
        |(&name, field)| {
            let ours = match field {
                Field::Count(count) => count.to_string(),
                Field::Text(text) => text.into(),
                _ => String::new(),
            };
            expected.get(name).is_none_or(|theirs| theirs == "-" || *theirs == ours)
        },
    )
}

#[test]
#[ignore = "needs Zeek's traces, in GANNET_DATA"]
fn flows_agree_with_zeek() {
    let (mut all, mut same) = (0, 0);
    for (trace, rows) in pairs("conn.log") {
        let mut flows = read(&trace).0.flows;
        // A few expected logs hold other columns only.
        for row in rows.iter().filter(|row| row.get("conn_state").is_some_and(|state| state != "conn_state"))
        {
            let twin = flows.iter().position(|flow| agrees(flow, row)).map(|place| flows.remove(place));
            (all, same) = (all + 1, same + usize::from(twin.is_some()));
            if twin.is_none() {
                println!(
                    "{}: {:?}",
                    trace.display(),
                    COMPARED.map(|name| row.get(name).map_or("", String::as_str))
                );
            }
        }
    }
    println!("{same} of {all} connections agree");
    assert!(all > 250 && same * 100 >= all * 98);
}

/// Zeek logs a target with its `%NN` decoded.
fn decoded(url: &str) -> String {
    let decode = |part: &str| {
        Some(format!("{}{}", char::from(u8::from_str_radix(part.get(..2)?, 16).ok()?), &part[2..]))
    };
    let (start, rest) = url.split_once('%').unwrap_or((url, ""));
    start.to_owned() + &rest.split('%').map(|part| decode(part).unwrap_or(part.into())).collect::<String>()
}

#[test]
#[ignore = "needs Zeek's traces, in GANNET_DATA"]
fn requests_agree_with_zeek() {
    let (mut all, mut same) = (0, 0);
    for (trace, rows) in pairs("http.log") {
        let urls: BTreeSet<_> = read(&trace)
            .0
            .names
            .into_iter()
            .filter(|name| name.kind == NameKind::Http)
            .map(|name| decoded(&name.text))
            .collect();
        for target in rows
            .iter()
            .filter_map(|row| row.get("uri"))
            .filter(|target| target.starts_with('/') && !target.contains('%'))
        {
            (all, same) = (all + 1, same + usize::from(urls.iter().any(|url| url.ends_with(target))));
        }
    }
    println!("{same} of {all} requests agree");
    assert!(all > 50 && same * 100 >= all * 90);
}

fn captures(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_capture =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending == "pcap" || ending == "pcapng");
    paths
        .flat_map(|path| if path.is_dir() { captures(&path) } else { vec![path] })
        .filter(is_capture)
        .collect()
}

#[test]
#[ignore = "needs the captures in GANNET_DATA, and capinfos, which comes with tshark"]
fn packet_totals_equal_those_of_wireshark() {
    let paths = [captures(&data("network")), captures(&data("conformance/zeek/Traces"))].concat();
    let output =
        std::process::Command::new("capinfos").args(["-T", "-r", "-M", "-c"]).args(&paths).output().unwrap();
    let theirs = String::from_utf8(output.stdout).unwrap();
    assert!(paths.len() > 200 && theirs.lines().count() == paths.len());
    for (path, packets) in theirs.lines().filter_map(|line| line.split_once('\t')) {
        assert_eq!(read(Path::new(path)).1.packets.to_string(), packets, "{path}");
    }
    println!("{} captures agree", paths.len());
}
