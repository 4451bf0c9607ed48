use std::sync::LazyLock;

use gannet_url::{Extractor, FEATURES, Lexicon, Likeness, Url, Vrbancic};
use proptest::prelude::*;

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let origins =
        [("https://www.paypal.com", 1000), ("https://paypal.de", 50_000), ("https://sites.google.com", 1000)];
    Lexicon::basic()
        .with_origins(&origins.map(|(text, rank)| (Url::parse(text).unwrap(), rank)), std::iter::empty())
});

fn extract(text: &str) -> Option<(Vec<f32>, Vec<u32>)> {
    let (url, mut values, mut extractor) =
        (Url::parse(text).ok()?, vec![0.0; FEATURES.len()], Extractor::default());
    extractor.extract(&LEXICON, &url, false, &mut values);
    Some((values, extractor.grams(LEXICON.site(&url), &url).all().to_vec()))
}

#[test]
fn counts_what_the_names_say() {
    let (values, _) = extract("https://a1.b.secure-paypal2.co.uk:8443/wp/Login.php?id=7&x=@").unwrap();
    for (name, expected) in [
        ("url_length", 47.0),
        ("token_count", 7.0),
        ("digit_count", 3.0),
        ("special_count", 5.0),
        ("subdomain_count", 2.0),
        ("name_length", 14.0),
        ("path_depth", 2.0),
        ("query_values", 2.0),
        ("has_port", 1.0),
        ("name_keywords", 1.0),
        ("path_keywords", 1.0),
        ("brand_length", 6.0),
        ("domain_popularity", 0.0),
    ] {
        assert_eq!(values[FEATURES.iter().position(|&(own, _)| own == name).unwrap()], expected, "{name}");
    }
}

#[test]
fn finds_how_a_brand_is_borrowed() {
    for (text, expected) in [
        ("paypal-help.example", Some(Likeness::Embedded)),
        ("paypal.com.evil.example", Some(Likeness::Embedded)),
        ("evil.example/PayPal/", Some(Likeness::Embedded)),
        ("paypal.top", Some(Likeness::SameName)),
        ("paypa1.com", Some(Likeness::Disguised)),
        ("раураl.com", Some(Likeness::Disguised)),
        ("payqal.com", Some(Likeness::Typo)),
        ("www.paypal.com/paypal", None),
        ("paypal.de", None),
        ("example.com", None),
    ] {
        let (url, mut extractor) = (Url::parse(text).unwrap(), Extractor::default());
        let brand = extractor.extract(&LEXICON, &url, false, &mut [0.0; FEATURES.len()]).brand;
        assert_eq!(
            brand.map(|brand| (brand.domain, brand.likeness)),
            expected.map(|likeness| ("paypal.com", likeness)),
            "{text}"
        );
    }
}

#[test]
fn vrbancic_columns_follow_the_tables_oddities() {
    let (names, vrbancic) = (Vrbancic::names(), Vrbancic::new(Vrbancic::LISTS));
    assert_eq!(names.len(), 98);
    let long = "http://www.server.com:81/a-b/c.php;v=1?to=me@x.org&e=&to=2#f";
    for (text, name, expected) in [
        (long, "length_url", 50.0),
        (long, "qty_questionmark_url", 0.0),
        (long, "qty_tld_url", 2.0),
        (long, "domain_length", 17.0),
        (long, "server_client_domain", 1.0),
        (long, "directory_length", 10.0),
        (long, "file_length", 5.0),
        (long, "qty_params", 1.0),
        (long, "tld_present_params", 1.0),
        (long, "email_in_url", 1.0),
        ("bit.ly", "url_shortened", 1.0),
        ("example.com", "qty_slash_directory", -1.0),
        ("example.com/", "qty_slash_directory", 1.0),
        ("example.com/", "file_length", 0.0),
        ("example.com/?", "params_length", -1.0),
        ("http://192.0.2.1/%41", "domain_in_ip", 1.0),
        ("http://192.0.2.1/%41", "qty_percent_file", 1.0),
    ] {
        assert_eq!(
            vrbancic.features(text)[names.iter().position(|own| own == name).unwrap()],
            expected,
            "{name} of {text}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_scheme_www_and_a_trailing_slash_change_nothing(rest in r"([a-z]{1,4}\.){1,3}(com|co\.uk|io)(:443|:80|:81)?(/[a-zA-Z0-9%]{1,5}){0,3}") {
        let expected = extract(&format!("http://{rest}"));
        prop_assert!(expected.is_some());
        for text in [rest.clone(), format!("https://{rest}"), format!("https://www.{rest}"), format!("http://{rest}/")] {
            prop_assert_eq!(extract(&text), expected.clone());
        }
    }

    #[test]
    fn escaping_letters_changes_nothing(path in "[a-zA-Z0-9]{1,12}") {
        let escaped: String = path.bytes().map(|byte| format!("%{byte:02X}")).collect();
        prop_assert_eq!(extract(&format!("a.example/{escaped}")), extract(&format!("a.example/{path}")));
    }

    #[test]
    fn any_text_gives_finite_features_or_a_refusal(text in r"(https?:/{0,3}|hxxp\[:\]//)?(\PC|[a-z.]{1,300}|xn--|[\[\]/?#@%:.\\-]){0,12}") {
        prop_assert!(extract(&text).is_none_or(|(values, _)| values.iter().all(|value| value.is_finite())));
        prop_assert_eq!(Vrbancic::new("").features(&text).len(), 98);
    }
}
