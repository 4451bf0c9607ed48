//! The 98 lexical columns of the Vrbančič phishing table, from a raw URL.
//!
//! They follow the extractor behind that table, oddities included: nothing is decoded, the scheme
//! and the first `;`, `?` and `#` are left out, and -1 fills the columns of an absent part.

use foldhash::HashSet;

use crate::lexicon::entries;
use crate::paste::{after_scheme, tidy};

const MARKS: [(char, &str); 17] = [
    ('.', "dot"),
    ('-', "hyphen"),
    ('_', "underline"),
    ('/', "slash"),
    ('?', "questionmark"),
    ('=', "equal"),
    ('@', "at"),
    ('&', "and"),
    ('!', "exclamation"),
    (' ', "space"),
    ('~', "tilde"),
    (',', "comma"),
    ('+', "plus"),
    ('*', "asterisk"),
    ('#', "hashtag"),
    ('$', "dollar"),
    ('%', "percent"),
];

/// Each part with the columns that follow its counts of marks.
const PARTS: [(&str, &[&str]); 5] = [
    ("url", &["qty_tld_url", "length_url"]),
    ("domain", &["qty_vowels_domain", "domain_length", "domain_in_ip", "server_client_domain"]),
    ("directory", &["directory_length"]),
    ("file", &["file_length"]),
    ("params", &["params_length", "tld_present_params", "qty_params", "email_in_url", "url_shortened"]),
];

/// Works out the columns.
#[derive(Debug, Clone)]
pub struct Vrbancic {
    top_level: HashSet<Box<str>>,
    shorteners: HashSet<Box<str>>,
}

impl Vrbancic {
    /// The lists that new models are made with.
    pub const LISTS: &str = include_str!("../data/vrbancic.txt");

    /// Takes lists in the form of [`Self::LISTS`].
    pub fn new(lists: &str) -> Self {
        let section = |name: &str| {
            entries(lists).filter(|&(section, _)| section == name).map(|(_, entry)| entry.into()).collect()
        };
        Self { top_level: section("top-level"), shorteners: section("shorteners") }
    }

    /// The columns' names, in the table's order.
    pub fn names() -> Vec<String> {
        let of_part = |(part, others): (&'static str, &'static [&str])| {
            MARKS
                .iter()
                .map(move |(_, mark)| format!("qty_{mark}_{part}"))
                .chain(others.iter().map(|&name| name.into()))
        };
        PARTS.into_iter().flat_map(of_part).collect()
    }

    /// The columns of `text`, in the order of [`Self::names`].
    pub fn features(&self, text: &str) -> Vec<f32> {
        let text = tidy(text);
        let text = after_scheme(&text).map_or(&*text, |(_, rest)| rest).trim_start_matches('/');
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        let (domain, path) = text.split_at(text.find('/').unwrap_or(text.len()));
        let file_start = path.rfind('/').map_or(0, |slash| slash + 1);
        let (file, parameters) = path[file_start..].split_once(';').unwrap_or((&path[file_start..], ""));
        let directory = &path[..file_start + file.len()];
        let (url, lower_domain) =
            ([domain, directory, parameters, query, fragment].concat(), domain.to_lowercase());

        let length = |text: &str| text.chars().count();
        let keys: HashSet<&str> = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, _)| key)
            .collect();
        let vowels = lower_domain.matches(['a', 'e', 'i', 'o', 'u']).count();
        let names_role = lower_domain.contains("server") || lower_domain.contains("client");
        let mut row = Vec::with_capacity(98);
        let mut add = |is_present: bool, text: &str, others: &[usize]| {
            let mut counts = [0; 128];
            text.bytes().filter(u8::is_ascii).for_each(|byte| counts[usize::from(byte)] += 1);
            let values = MARKS.iter().map(|&(mark, _)| counts[mark as usize]).chain(others.iter().copied());
            row.extend(values.map(|value| if is_present { value as f32 } else { -1.0 }));
        };
        add(true, &url, &[self.top_levels(&url), length(&url)]);
        add(
            true,
            domain,
            &[vowels, length(domain), domain.parse::<std::net::IpAddr>().is_ok().into(), names_role.into()],
        );
        add(!path.is_empty(), directory, &[length(directory)]);
        add(!path.is_empty(), file, &[length(file)]);
        add(!query.is_empty(), query, &[length(query), self.top_levels(query).min(1), keys.len()]);
        row.extend(
            [has_mail_address(&url), self.shorteners.contains(lower_domain.trim_start_matches("www."))]
                .map(f32::from),
        );
        row
    }

    /// Known top-level domains after a dot, where no letter, digit or dot follows.
    fn top_levels(&self, text: &str) -> usize {
        let ends_in_one = |run: &&str| {
            run.rsplit_once('.')
                .is_some_and(|(_, last)| self.top_level.contains(last.to_ascii_lowercase().as_str()))
        };
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(ends_in_one).count()
    }
}

fn has_mail_address(url: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || "_.-".contains(c);
    url.match_indices('@').any(|(at, _)| url[..at].ends_with(is_name) && url[at + 1..].starts_with(is_name))
}
