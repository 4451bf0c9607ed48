//! The public test vectors of the URL Standard and the Public Suffix List.

use gannet_url::{SuffixList, Url};
use serde_json::Value;

fn vectors(path: &str) -> String {
    let folder = std::env::var("GANNET_DATA").expect("GANNET_DATA names the data folder");
    std::fs::read_to_string(format!("{folder}/conformance/{path}")).unwrap()
}

fn cases(path: &str) -> Vec<Value> {
    // Lone surrogates are not text, so no input can hold them.
    let lone = ["\\ud800", "\\uD800", "\\uD801", "\\uD83F", "\\ud900", "\\uD900", "\\uDFFE", "\\uDFFF"];
    let text = lone.iter().fold(vectors(path), |text, lone| text.replace(lone, "\\uFFFD"));
    serde_json::from_str::<Vec<Value>>(&text).unwrap().into_iter().filter(Value::is_object).collect()
}

fn host_of(input: &str) -> Option<String> {
    Url::parse(input).ok().map(|url| url.host().to_owned())
}

fn without_final_dot(host: &Value) -> Option<&str> {
    host.as_str().map(|host| host.strip_suffix('.').filter(|name| !name.is_empty()).unwrap_or(host))
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn hosts_equal_a_browsers() {
    let (mut checked, mut wrong) = (0, Vec::new());
    for case in cases("whatwg-url/urltestdata.json") {
        let input = case["input"].as_str().unwrap();
        let start = input.trim_start().replace(['\t', '\n', '\r'], "").to_lowercase();
        let needs_no_base =
            case["base"].is_null() || start.starts_with("http://") || start.starts_with("https://");
        if needs_no_base && (start.starts_with("http:") || start.starts_with("https:")) {
            checked += 1;
            if host_of(input).as_deref() != without_final_dot(&case["hostname"]) {
                wrong.push(format!("{input:?}: {:?} against {}", host_of(input), case["hostname"]));
            }
        }
    }
    assert!(checked > 350 && wrong.is_empty(), "of {checked}: {wrong:#?}");
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn international_names_equal_a_browsers() {
    let differs = |case: &&Value| {
        host_of(&format!("https://{}/x", case["input"].as_str().unwrap())).as_deref()
            != without_final_dot(&case["output"])
    };
    let cases = cases("whatwg-url/toascii.json");
    let wrong: Vec<String> = cases.iter().filter(differs).map(Value::to_string).collect();
    assert!(cases.len() > 50 && wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn registrable_domains_equal_the_suffix_lists() {
    let (list, text) = (SuffixList::new(SuffixList::CURRENT), vectors("psl/tests.txt"));
    let pairs: Vec<_> =
        text.lines().filter(|line| !line.starts_with("//")).filter_map(|line| line.split_once(' ')).collect();
    assert!(pairs.len() > 70);
    for (input, expected) in pairs {
        assert_eq!(
            host_of(input).and_then(|host| list.domain(&host).map(str::to_owned)),
            host_of(expected),
            "{input}"
        );
    }
}
