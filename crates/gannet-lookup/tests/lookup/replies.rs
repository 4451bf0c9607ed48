//! Reading registries' replies.

use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use gannet_lookup::Record;
use proptest::prelude::*;
use serde_json::Value;

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn conformance(folder: &str) -> Vec<PathBuf> {
    files(&Path::new(&std::env::var("GANNET_DATA").unwrap()).join("conformance").join(folder))
}

fn whois(path: &Path) -> Record {
    Record::from_whois(&String::from_utf8_lossy(&std::fs::read(path).unwrap()))
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn whois_dates_agree_with_the_published_ones() {
    let (mut agreed, mut all) = (0, 0);
    for path in
        conformance("whois/noterror").iter().filter(|path| path.extension().is_some_and(|end| end == "json"))
    {
        let expected: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let record = whois(&path.with_extension(""));
        for (key, day) in [("created_date", record.created), ("expiration_date", record.expires)] {
            let Some(written) = expected["domain"][key].as_str() else { continue };
            // Where the publisher's parser gave up on the form, only the text is given.
            let parsed = expected["domain"][format!("{key}_in_time")].as_str();
            let is_same = |day: NaiveDate| {
                ["%F", "%Y%m%d", "%-d %B %Y"]
                    .iter()
                    .any(|form| parsed.unwrap_or(written).contains(&day.format(form).to_string()))
            };
            all += 1;
            match day.is_some_and(is_same) {
                true => agreed += 1,
                false => println!("{}: {day:?} for {written}", path.display()),
            }
        }
    }
    println!("{agreed} of {all} dates agree");
    assert!(all > 300 && agreed * 100 >= all * 99);
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn no_reply_without_a_record_gives_a_date() {
    let records: Vec<_> = conformance("whois/notfound").iter().map(|path| whois(path)).collect();
    assert!(records.len() > 80 && records.iter().all(|record| record.created.or(record.expires).is_none()));
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn rdap_domain_replies_parse_and_no_others() {
    let (mut domains, mut dated) = (0, 0);
    for path in conformance("rdap") {
        let record = Record::from_rdap(&std::fs::read(&path).unwrap());
        assert_eq!(
            record.is_some(),
            path.file_name().unwrap().to_str().unwrap().contains("domain"),
            "{path:?}"
        );
        domains += usize::from(record.is_some());
        dated += usize::from(record.is_some_and(|record| record.created.is_some()));
    }
    assert_eq!((domains, dated), (8, 7));
}

#[test]
fn whois_fields_are_found_in_their_many_forms() {
    for created in [
        "Creation Date: 2021-03-04T05:06:07Z",
        "  Registered on: 04-Mar-2021",
        "[Created on]  2021/03/04",
        "created....: 4.3.2021 10:00",
        "created: 20210304 #77",
    ] {
        let reply =
            format!("Registrar URL: x\nRegistrar:\n  Name: Example Ltd\n{created}\ncreated: 1999-01-01\n");
        let record = Record::from_whois(&reply);
        assert_eq!(
            (record.created, record.registrar.as_deref()),
            (NaiveDate::from_ymd_opt(2021, 3, 4), Some("Example Ltd"))
        );
    }
    assert_eq!(
        Record::from_whois("No match\n>>> Last update of database: 2021-03-04 <<<\nCreated: 0001-01-01"),
        Record::default()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_reply_gives_a_short_plain_registrar(text in r"((created|registrar|expires|登録|é)[ :.\]]{0,2}([0-9./-]{0,12}|[\x00-\x7f]{0,200})\n?){0,5}") {
        let rdap = serde_json::json!({
            "ldhName": "", "entities": [{"roles": ["registrar"], "handle": text, "vcardArray": [1, [text]]}],
            "events": [text, {"eventAction": "registration", "eventDate": text}],
        });
        for record in [Record::from_whois(&text), Record::from_rdap(rdap.to_string().as_bytes()).unwrap()] {
            prop_assert!(record.registrar.is_none_or(|name| name.chars().count() <= 100 && !name.contains(char::is_control)));
        }
    }
}
