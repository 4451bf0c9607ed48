//! Damaging a model under its checksum, and using whatever still loads. The fuzzer shares this file.

use std::path::Path;
use std::sync::Arc;

use gannet_core::lookup::{Answer, Group, Lookups, Oracle, Policy, Subject};
use gannet_core::network::{Monitor, MonitorOptions};
use gannet_core::{Detector, Drift, Error, InputFormat, Result, ScanOptions, Scanner};
use gannet_io::Source;

const HEADER: usize = 36;
const ROWS: &str = "url,bytes,seconds,service\nhttp://paypa1-login.example.com/a?b=1,1500,0.5,ssh\n\
    xn--bcher-kva.github.io,,3e38,new\nwww.paypal.com,-7,9,\nhttp://192.0.2.1:81/x.php,20,,ntp\n";

/// A model file's sections: name, version and compressed value.
#[derive(Clone)]
pub struct Sections(pub Vec<(String, u32, Vec<u8>)>);

impl Sections {
    pub fn of(file: &[u8]) -> Self {
        Self(postcard::from_bytes(&file[HEADER..]).unwrap())
    }

    pub fn value(&self, section: usize) -> Vec<u8> {
        zstd::decode_all(&self.0[section].2[..]).unwrap()
    }

    /// Those of each model file in `folder`, by name.
    pub fn in_folder(folder: &Path) -> Vec<(String, Self)> {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let mut models: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|ending| ending == "gannet"))
            .map(|path| {
                (path.file_stem().unwrap().display().to_string(), Self::of(&std::fs::read(path).unwrap()))
            })
            .collect();
        models.sort_by(|a, b| a.0.cmp(&b.0));
        models
    }

    /// Applies edits of five bytes each to one section: three for the place, the kind, and a value.
    pub fn edit(&mut self, section: usize, edits: &[u8]) {
        let mut bytes = self.value(section);
        for &[low, middle, high, kind, value] in edits.as_chunks().0 {
            // Sizes and settings lie at the two ends, and weights between them.
            let offset = u32::from_le_bytes([low, middle, high & 0x7F, 0]) as usize % bytes.len().max(1);
            let at = if high < 0x80 { offset } else { bytes.len().saturating_sub(offset + 1) };
            let floats = [f32::NAN, f32::INFINITY, f32::MIN, f32::MAX, 0.0, -1.0, 1e-40, 3e9];
            let (removed, put) = match kind % 6 {
                0 => (1, vec![value]),
                1 => (1, vec![bytes.get(at).unwrap_or(&0).wrapping_add(value % 5).wrapping_sub(2)]),
                2 => (1, postcard::to_vec(&(u64::MAX >> (value % 64))).unwrap()),
                3 => (4, floats[usize::from(value % 8)].to_le_bytes().into()),
                4 => (0, vec![value]),
                _ => (usize::from(value % 16), Vec::new()),
            };
            bytes.splice(at..bytes.len().min(at + removed), put);
        }
        self.0[section].2 = zstd::bulk::compress(&bytes, -5).unwrap();
    }

    /// The file, with a checksum that fits.
    pub fn sealed(&self) -> Vec<u8> {
        let body = postcard::to_vec(&self.0).unwrap();
        let (length, checksum) = (body.len() as u64, xxhash_rust::xxh3::xxh3_128(&body));
        [&b"GANNET\r\n\x01\0\0\0"[..], &length.to_le_bytes(), &checksum.to_le_bytes(), &body].concat()
    }

    /// Loads the model, and describes, saves, scores and explains with it. A policy refines `urls`.
    /// Drift takes long, and is measured only if `section` is what it reads.
    pub fn exercise(&self, section: usize, urls: &[Detector]) -> Result<()> {
        if self.0[0].0 == "lookup-policy" {
            let path = std::env::temp_dir().join(format!("damaged-{}.gannet", std::process::id()));
            std::fs::write(&path, self.sealed()).unwrap();
            let policy = Policy::load(path.to_str().unwrap());
            std::fs::remove_file(path).unwrap();
            return refined_scores(policy?, urls).map(drop);
        }
        let detectors @ [detector] = &[Detector::from_bytes(&self.sealed())?];
        detector.summary();
        Detector::from_bytes(&detector.to_bytes()).expect("what was saved loads");
        if detector.is_network() {
            let knock = |port| format!("{port}\t192.0.2.1\t192.0.2.2\t{port}\tS0\n");
            let log = "#fields\tts\tid.orig_h\tid.resp_h\tid.resp_p\tconn_state\n".to_owned()
                + &(1..40).map(knock).collect::<String>();
            let options = MonitorOptions { all: true, explain: true, ..Default::default() };
            let source = Source::from_reader("log", std::io::Cursor::new(log))?;
            return Monitor::new(detector, None, options)?.run([source], |_| Ok::<_, Error>(())).map(drop);
        }
        let scanner = Scanner::new(detectors, ScanOptions { explain: true, ..Default::default() })?;
        for records in
            scanner.open(Source::from_reader("rows", ROWS.as_bytes())?, Some(InputFormat::Table))?
        {
            let records = records?;
            assert_eq!(scanner.scan(&records).len(), 4);
            if self.0[section].0 == "profile"
                && let Ok(drift) = Drift::new(detector, 1e3)
            {
                (0..25).for_each(|_| drift.observe(detector, &records, 1));
                drift.report(detector);
            }
        }
        Scanner::new(detectors, ScanOptions { fpr: Some(0.1), ..Default::default() }).map(drop)
    }
}

/// Answers every column with the length of the host, and connects nowhere.
struct HostLengths;

impl Oracle for HostLengths {
    fn offers(&self, _: Group, _: &Subject) -> bool {
        true
    }

    fn ask(&self, questions: &[(Group, &Subject)], _: &(dyn Fn(&str) -> bool + Sync)) -> Vec<Arc<Answer>> {
        let answer = |&(group, subject): &(Group, &Subject)| Answer {
            values: group.columns().map(|column| (column, subject.host().len() as f32)).collect(),
            ..Answer::default()
        };
        questions.iter().map(answer).map(Arc::new).collect()
    }
}

/// The scores of some URLs after look-ups, at budgets that buy little, some and all.
pub fn refined_scores(policy: Policy, detectors: &[Detector]) -> Result<Vec<f64>> {
    let urls =
        ["http://example.com/", "http://a-long-name.login.example.net/verify.php", "w.example.org/news"];
    let mut scores = Vec::new();
    for budget in [0.5, 2.0, 20.0] {
        let inner = Scanner::new(detectors, ScanOptions::default())?;
        let lookups = Lookups::new(inner, detectors, None, policy.clone(), Box::new(HostLengths), budget)?;
        let scanner = Scanner::new(detectors, ScanOptions::default())?.refined_by(&lookups);
        scores.extend(scanner.urls(&urls)?.iter().filter_map(|row| row.score));
    }
    Ok(scores)
}
