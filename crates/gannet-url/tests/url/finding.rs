//! Finding links in prose and in pages.

use std::sync::LazyLock;

use gannet_url::{SuffixList, Url, links_in_page, links_in_text};
use proptest::prelude::*;

static SUFFIXES: LazyLock<SuffixList> = LazyLock::new(|| SuffixList::new(SuffixList::CURRENT));

fn in_text(text: &str) -> Vec<String> {
    links_in_text(text, &SUFFIXES).map(|link| link.url.into()).collect()
}

fn in_page(html: &str) -> Vec<String> {
    links_in_page(html, &SUFFIXES).into_iter().map(|link| link.url.into()).collect()
}

#[test]
fn a_link_in_prose_ends_where_a_reader_would_end_it() {
    let cases: &[(&str, &[&str])] = &[
        (
            "See https://a.example/x. Or (http://b.example/y_(z)), too!",
            &["https://a.example/x", "http://b.example/y_(z)"],
        ),
        ("Link:HTTPS://a.example/?q=1&r=2;", &["HTTPS://a.example/?q=1&r=2"]),
        (
            "[text](https://a.example/x) and [https://b.example](https://c.example)",
            &["https://a.example/x", "https://b.example", "https://c.example"],
        ),
        (
            "hxxps[://]a[.]example/x, b[.]example and c(dot)example.",
            &["hxxps[://]a[.]example/x", "b[.]example", "c(dot)example"],
        ),
        (
            "http://a.example,http://b.example|http://[2001:db8::1]/",
            &["http://a.example", "http://b.example", "http://[2001:db8::1]/"],
        ),
        (
            "https://a.example/?to=https://b.example a.example/?to=https://b.example",
            &["https://a.example/?to=https://b.example", "a.example/?to=https://b.example"],
        ),
        ("www.a.example, example.com and b.example/x", &["www.a.example", "example.com", "b.example/x"]),
        (
            "请访问https://a.example/x。谢谢 https://b.example/yを開く https://例え.example/日本",
            &["https://a.example/x", "https://b.example/y", "https://例え.example/日本"],
        ),
        ("“https://a.example/x”\u{a0}'https://b.example'", &["https://a.example/x", "https://b.example"]),
        ("setup.py, the end.It 12.50 and/or v1.2/3 me@example.com file:///a.b https:// e.g./x", &[]),
    ];
    cases.iter().for_each(|(text, links)| assert_eq!(&in_text(text), links));
}

#[test]
fn a_page_gives_where_it_leads_and_not_its_images() {
    let cases: &[(&str, &[&str])] = &[
        (
            "<A HREF = ' https://a.example/?x=1&amp;y=2&copy=3 '>https://shown.example</A>",
            &["https://a.example/?x=1&y=2&copy=3"],
        ),
        (
            "<a href='ht&#9;tp://a.example'><a href=//b.example><a href=/c><a href=#d><a href=mailto:e@example.com>",
            &["ht\ttp://a.example", "https://b.example"],
        ),
        ("<base href=https://a.example/b/><a href=../c>", &["https://a.example/c"]),
        (
            "<meta http-equiv=Refresh content=\"0; URL='https://a.example/?x=1'\">",
            &["https://a.example/?x=1"],
        ),
        (
            "<form action=https://a.example><button formaction=https://b.example><iframe src=https://c.example>",
            &["https://a.example", "https://b.example", "https://c.example"],
        ),
        (
            "<script>if (a<b) {} </script><script>top.location='https:\\/\\/a.example/';x.com</script>",
            &["https://a.example/"],
        ),
        ("<script>for (i=0;i<n;i++) go('https://a.example/'); b>c</script>", &["https://a.example/"]),
        (
            "<p onclick=\"open('https://a.example')\">https://b.<b>example</b>/x</p>y",
            &["https://a.example", "https://b.example/x"],
        ),
        (
            "<!--[if mso]><v:roundrect href='https://a.example'><![endif]--><!-- https://b.example -->",
            &["https://a.example"],
        ),
        (
            "<svg><style><a href=https://a.example></style></svg><noscript><a href=https://b.example>",
            &["https://a.example", "https://b.example"],
        ),
        ("<textarea><!--</textarea><a href=https://a.example>-->", &["https://a.example"]),
        ("<iframe srcdoc='&lt;a href=https://a.example>'>", &["https://a.example"]),
        (
            "<html xmlns=http://a.example><img src=https://b.example><link href=https://c.example><style>@import 'https://d.example'</style>",
            &[],
        ),
    ];
    cases.iter().for_each(|(html, links)| assert_eq!(&in_page(html), links, "{html}"));
}

#[test]
fn shorteners_and_opaque_wrappers_hide_their_targets() {
    let hides = |text| Url::parse(text).unwrap().hides_target();
    assert!(
        ["bit.ly/x", "https://u1.ct.sendgrid.net/ls/click?upn=x", "https://url.us.m.mimecastprotect.com/s/x"]
            .into_iter()
            .all(hides)
    );
    assert!(
        !["bit.ly", "orbit.ly/x", "https://sendgrid.net/x", "https://bit.ly.example/x"]
            .into_iter()
            .any(hides)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_text_before_a_link_hides_it(noise in r"(https?|://|\[:\]|[\[\]()<>.,:/ aé。日]|www\.|\.com){0,24}") {
        let text = format!("{noise} https://a.example/x");
        let links: Vec<_> = links_in_text(&text, &SUFFIXES).collect();
        prop_assert!(links.iter().all(|link| text[link.offset..].starts_with(&*link.url)));
        prop_assert_eq!(&links.last().unwrap().url, "https://a.example/x");
    }

    #[test]
    fn any_markup_is_read(html in r#"(<a href=|<base href=|<script>|</script>|<!--\[if|-->|</a>|<iframe srcdoc=|https://a\.example|[<>"'&é /]){0,24}"#) {
        prop_assert!(links_in_page(&html, &SUFFIXES).iter().all(|link| link.offset <= html.len()));
    }
}
