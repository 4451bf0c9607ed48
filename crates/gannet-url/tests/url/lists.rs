use gannet_url::{Guard, Invalid, Lexicon, Protected, Url, UrlList};

#[test]
fn entries_cover_what_they_name_and_no_more() {
    let mut list = UrlList::default();
    for entry in [
        "example.com",
        "*.wild.example",
        "https://docs.example.org/team",
        "192.0.2.1",
        "0.0.0.0 sunk.example",
        "bücher[.]example",
    ] {
        list.add(entry).unwrap();
    }
    for (text, is_allowed, is_blocked) in [
        ("https://a.b.EXAMPLE.com./x", true, true),
        ("notexample.com", false, false),
        ("https://example.com@evil.example/", false, false),
        ("example.com.evil.example", false, false),
        ("x.wild.example", true, true),
        ("http://docs.example.org/team/a?b", true, true),
        ("http://docs.example.org/%74eam", true, true),
        ("http://docs.example.org/team-login", false, true),
        ("http://docs.example.org/team/../evil", false, false),
        ("http://docs.example.org/team/%2e%2e/evil", false, false),
        ("http://0xC0000201/", true, true),
        ("sunk.example", true, true),
        ("xn--bcher-kva.example", true, true),
        ("https://www.google.com/url?q=https://example.com/", false, true),
    ] {
        let url = Url::parse(text).unwrap();
        assert_eq!(
            (list.allowing(&url).is_some(), list.blocking(&url).is_some()),
            (is_allowed, is_blocked),
            "{text}"
        );
    }
    assert_eq!(list.add("10.0.0.0/8"), Err(Invalid::AddressRange));
    assert!(list.add("two words").is_err());
}

#[test]
fn protected_brands_are_guarded_from_look_alikes() {
    let lexicon = Lexicon::basic();
    let guard = Guard::new(
        &["northwindbank.com", "northwindbank.de", "acme.org"].map(|entry| Protected::new(entry).unwrap()),
        &lexicon,
    );
    for (text, is_imitation) in [
        ("northw1ndbank.com", true),
        ("nortwindbank.com", true),
        ("northwindbnak.net", true),
        ("northwind-bank-login.example", true),
        ("nоrthwindbank.com", true),
        ("northwindbank.com.evil.example", true),
        ("acme-login.example", true),
        ("login.northwindbank.com", false),
        ("northwindbank.de", false),
        ("pharmacmeds.example", false),
        ("news.example/northwindbank", false),
    ] {
        assert_eq!(guard.imitated(&Url::parse(text).unwrap(), &lexicon).is_some(), is_imitation, "{text}");
    }
}
