use gannet_url::{Invalid, LONGEST_URL, SuffixList, Url};
use serde_json::Value;

fn host(text: &str) -> Option<String> {
    Url::parse(text).ok().map(|url| url.host().to_owned())
}

fn judged(text: &str) -> Option<String> {
    Url::parse(text).ok()?.target().map(|target| target.host().to_owned())
}

#[test]
fn reads_what_people_paste() {
    for line in include_str!("../cases.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let input = case["input"].as_str().unwrap();
        assert_eq!(host(input).as_deref(), case["host"].as_str(), "{input}");
        assert_eq!(judged(input).as_deref(), case["judged"].as_str(), "{input}");
    }
}

#[test]
fn forgives_more_of_the_same_kinds() {
    for (text, expected) in [
        ("\"https://example.com/a\"", "example.com"),
        ("hxxps[://]example[dot]com[/]a", "example.com"),
        ("example[.]com/a", "example.com"),
        ("192.0.2[.]1:8080", "192.0.2.1"),
        ("ht\ttps://example.com", "example.com"),
        ("ftp://files.example.com/a", "files.example.com"),
        ("bank.example@evil.example/", "evil.example"),
        ("[2001:db8::1]:443", "[2001:db8::1]"),
        ("_dmarc.example.com", "_dmarc.example.com"),
        ("https://good[.]example@evil.example/", "evil.example"),
    ] {
        assert_eq!(host(text).as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn refuses_what_is_no_web_url() {
    for text in [
        "",
        "url",
        "a@example.com",
        "mailto:a@example.com",
        "javascript:alert(1)",
        "file:///etc/hosts",
        "/path/a.html",
        "v1.2",
        "e.g.",
        "a,b.com",
        "C:\\a.com",
    ] {
        assert_eq!(host(text), None, "{text}");
    }
    assert_eq!(
        Url::parse(&format!("https://a.example/{}", "a".repeat(LONGEST_URL))).err(),
        Some(Invalid::TooLong)
    );
}

#[test]
fn opens_wrappers_but_not_their_imitations() {
    for (text, expected) in [
        ("https://urldefense.proofpoint.com/v2/url?u=https-3A__evil.example_a-2Db&d=x", Some("evil.example")),
        ("https://www.google.co.uk/amp/s/evil.example/a", Some("evil.example")),
        (
            "https://l.facebook.com/l.php?u=https%3A%2F%2Fwww.google.com%2Furl%3Fq%3Dhttp%3A%2F%2Fevil.example",
            Some("evil.example"),
        ),
        ("https://google.evil.example/url?q=https://good.example", None),
        ("https://notsafelinks.protection.outlook.com.evil.example/?url=https://good.example", None),
        ("https://www.google.com/search?q=https://good.example", None),
        ("https://www.google.com/url?q=https://good.example&q=https://evil.example", None),
        ("https://www.google.com/url?url=https://good.example&q=https://evil.example", None),
        ("https://www.google.com/url?q=gannets", None),
    ] {
        assert_eq!(judged(text).as_deref(), expected, "{text}");
    }
}

#[test]
fn cuts_hosts_at_their_registrable_domain() {
    let list = SuffixList::new(SuffixList::CURRENT);
    for (host, expected) in [
        ("a.b.example.co.uk", ("a.b", "example", "co.uk", false)),
        ("me.github.io", ("", "me", "github.io", true)),
        ("github.io", ("", "github", "io", false)),
        ("x.city.kobe.jp", ("x", "city", "kobe.jp", false)),
        ("a.b.kobe.jp", ("", "a", "b.kobe.jp", false)),
        ("intranet", ("", "intranet", "", false)),
    ] {
        let site = list.site(host);
        assert_eq!((site.subdomain, site.name, site.suffix, site.is_hosted), expected);
    }
}
