//! URLs, wrappers, links in prose and pages, lists, and the replies of registries and web servers.
#![no_main]

use std::sync::LazyLock;

use gannet_core::InputFormat;
use gannet_core::network::Allowed;
use gannet_lookup::{Markup, Record};
use gannet_url::lookup::Subject;
use gannet_url::{Guard, Lexicon, Protected, Url, UrlList, Vrbancic};

static LEXICON: LazyLock<Lexicon> = LazyLock::new(Lexicon::basic);
static COLUMNS: LazyLock<Vrbancic> = LazyLock::new(|| Vrbancic::new(Vrbancic::LISTS));

fn run(input: &[u8]) {
    let Some((kind, bytes)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    match kind % 8 {
        0 => gannet_fuzz::scan(bytes, Some(InputFormat::List)),
        1 => gannet_fuzz::scan(bytes, Some(InputFormat::Text)),
        2 => gannet_fuzz::scan(bytes, Some(InputFormat::Html)),
        3 => drop((COLUMNS.features(&text), Subject::new(&text, &LEXICON))),
        4 => lists(&text),
        5 => drop(Record::from_whois(&text)),
        6 => drop(Record::from_rdap(bytes)),
        _ => {
            let markup = Markup::read(bytes, &"http://example.com/a".parse().unwrap(), "example.com");
            assert!(markup.columns("example.com").iter().all(|(_, value)| value.is_finite()));
        }
    }
}

/// The first line is an entry, and the second a URL.
fn lists(text: &str) {
    let ((entry, url), mut list) = (text.split_once('\n').unwrap_or((text, text)), UrlList::default());
    let _ = (Allowed::default().add(entry), list.add(entry));
    let Ok(url) = Url::parse(url) else { return };
    assert!(list.allowing(&url).is_none() || list.blocking(&url).is_some());
    if let Ok(brand) = Protected::new(entry) {
        Guard::new(&[brand], &LEXICON).imitated(&url, &LEXICON);
    }
}

const PAGE: &str = r#"<head><title>a</title><base href="//a.example/b/"><link rel="icon" href=x>
<meta http-equiv=refresh content="0;url=http://b.example"></head><a href="c?d=&#x41;">www.paypal.com</a>
<form action="http://c.example.net"><input type=password></form><iframe srcdoc="<a href=e>" src=f></iframe>
<script>location="https://d.example"</script><img src="data:text/html;base64,PGE+" onload=g>"#;

fn seeds() -> Vec<String> {
    let cases = include_str!("../../crates/gannet-url/tests/cases.jsonl").lines();
    let url =
        |case| serde_json::from_str::<serde_json::Value>(case).unwrap()["input"].as_str().map(String::from);
    let others = [
        "0https://x.safelinks.protection.outlook.com/?url=https%3A%2F%2Fwww.google.com/url?q=http://0x7f.1",
        "0https://urldefense.com/v3/__https://a.example/*b**Bc__;I8Op!!x$",
        "0https://urldefense.proofpoint.com/v2/url?u=https-3A__a.example_b&d=x",
        "0https://www.bing.com/ck/a?u=a1aHR0cHM6Ly9hLmV4YW1wbGUv",
        "1See (hxxp://a[.]example/b), or www.example.com/a_(b). Write to a@example.org",
        "4*.paypal.com\nhttp://xn--pypal-4ve.com/a/../b",
        "4scan 192.0.2.0/24 to 192.0.2.9:53/udp\n0.0.0.0 a.example",
        "4a.example:81/docs/?a=%41\nwww.a.example:81/docs/?a=A",
        "5Creation Date: 2020-01-02T00:00:00Z\n[有効期限] 3rd May 2030\nRegistrar:\n  Name: A",
        r#"6{"ldhName":"a","events":[{"eventAction":"registration","eventDate":"2020-01-02"}],
        "entities":[{"roles":["registrar"],"vcardArray":["vcard",[["fn",{},"text","A"]]]}]}"#,
    ];
    let urls = cases.filter_map(url).flat_map(|url| [format!("0{url}"), format!("3{url}")]);
    urls.chain(others.map(String::from)).chain([format!("2{PAGE}"), format!("7{PAGE}")]).collect()
}

gannet_fuzz::target!(run, seeds());
