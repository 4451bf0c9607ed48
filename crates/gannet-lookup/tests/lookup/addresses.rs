//! The rules as pure functions: nothing here is connected to.

use gannet_lookup::{AddressRules, address_range};

use crate::subject;

fn admitted<'a>(rules: &AddressRules, addresses: &'a str) -> Vec<&'a str> {
    addresses.split_whitespace().filter(|address| rules.admits(address.parse().unwrap())).collect()
}

#[test]
fn only_public_addresses_are_admitted() {
    let refused = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.255.254 168.63.129.16
        169.254.169.254 172.16.0.1 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1
        255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:0:10.0.0.1
        64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
    assert_eq!(admitted(&AddressRules::default(), refused), [""; 0]);
    let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
        ::ffff:11.0.0.0 64:ff9b::11.0.0.0 2001:200::1 2a00::1";
    assert_eq!(admitted(&AddressRules::default(), public).len(), 11);
}

#[test]
fn a_named_range_is_admitted_and_no_more() {
    let rules = AddressRules::new(["10.1.0.0/16", "::1"].map(|range| address_range(range).unwrap()).into());
    let addresses = "10.1.2.3 ::ffff:10.1.2.3 ::1 10.2.0.0 127.0.0.1 169.254.169.254";
    assert_eq!(admitted(&rules, addresses), ["10.1.2.3", "::ffff:10.1.2.3", "::1"]);
}

#[test]
fn internal_names_are_no_subjects() {
    for host in
        ["localhost", "wiki", "a.local", "a.corp", "a.internal", "a.lan", "a.home.arpa", "a.onion", "co.uk"]
    {
        assert_eq!(subject(&format!("http://{host}/")), None, "{host}");
    }
}

#[test]
fn a_subject_is_the_url_that_a_browser_would_ask_for() {
    for (given, url, domain) in [
        (
            "hxxp://user:secret@a.example[.]co.uk:81/p?q#part",
            "http://a.example.co.uk:81/p?q",
            Some("example.co.uk"),
        ),
        ("someone.github.io", "https://someone.github.io/", Some("github.io")),
        ("https://www.google.com/url?q=https://example.com/a", "https://example.com/a", Some("example.com")),
        ("http://0x7f.1/", "http://127.0.0.1/", None),
    ] {
        let subject = subject(given).unwrap();
        assert_eq!((subject.url.as_str(), subject.domain.as_deref()), (url, domain));
    }
}
