//! What the words that people use for labels mean.

use gannet_io::plain_name;

pub(super) const BENIGN: &[&str] = &[
    "benign",
    "legitimate",
    "legit",
    "normal",
    "norm",
    "good",
    "safe",
    "clean",
    "ham",
    "harmless",
    "genuine",
    "not_phishing",
    "non_phishing",
    "not_malicious",
    "non_malicious",
    "no_attack",
    "non_attack",
    "normal_traffic",
    "benign_traffic",
];
pub(super) const THREAT: &[&str] = &[
    "malicious",
    "phishing",
    "phish",
    "bad",
    "attack",
    "anomaly",
    "anomalous",
    "anom",
    "abnormal",
    "malware",
    "spam",
    "fraud",
    "scam",
    "intrusion",
    "threat",
    "defacement",
    "botnet",
    "unsafe",
];
pub(super) const NO: &[&str] = &["0", "false", "no", "n", "f", "negative"];
pub(super) const YES: &[&str] = &["1", "true", "yes", "y", "t", "positive"];

pub(super) fn tidy(label: &str) -> &str {
    label.trim().trim_end_matches('.')
}

/// The form in which two spellings of a label are equal.
pub(super) fn plain(label: &str) -> String {
    let label = tidy(label);
    label.replace(',', ".").parse::<f64>().map_or_else(|_| plain_name(label), |number| number.to_string())
}

/// Whether a label is a threat, if its word says so. In a column such as `is_safe`, yes and no do not.
pub(super) fn meaning(label: &str, column: &str) -> Option<bool> {
    let asks_if_benign = plain_name(column).split('_').any(|word| BENIGN.contains(&word) || word == "valid");
    let yes_or_no = [(NO, false), (YES, true)].into_iter().filter(|_| !asks_if_benign);
    [(BENIGN, false), (THREAT, true)]
        .into_iter()
        .chain(yes_or_no)
        .find(|(words, _)| words.contains(&label))
        .map(|(_, is_threat)| is_threat)
}

/// Whether a label that is no known word can be taken for the name of an attack. One that holds a
/// word for benign is more likely that word, mangled.
pub(super) fn may_name_attack(label: &str) -> bool {
    const UNDECIDED: &[&str] = &["unknown", "background", "unlabeled", "unlabelled", "suspicious", "other"];
    let letters: String = label.chars().filter(char::is_ascii_alphabetic).collect();
    let is_mangled = ["benign", "legit", "normal"].iter().any(|word| letters.contains(word))
        || BENIGN.contains(&letters.as_str());
    !letters.is_empty() && !is_mangled && !UNDECIDED.contains(&label)
}

pub(super) fn is_known_label(label: &str) -> bool {
    meaning(&plain(label), "").is_some()
}
