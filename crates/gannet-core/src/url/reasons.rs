//! A URL's raw score as reasons in plain words.
//!
//! The learner's contributions are summed by topic. What it credits to an n-gram score that spans
//! several parts is shared among them as they add to that score, so the sum stays exact.

use gannet_learn::{Explainer, Matrix, Model};
use gannet_url::{BrandMatch, FEATURES, Findings, Likeness, Part, Platform, Topic, Url};
use rayon::prelude::*;

use super::UrlModel;
use super::gram_table::{GRAM_FEATURES, PartScores, Span};
use super::scoring::Judgement;
use super::screen::gram_columns;
use crate::Reason;
use crate::error::excerpt;
use crate::scan::Detail;

/// URLs explained together: one block of the tree engine.
const BLOCK: usize = 256;
const PARTS: usize = Part::ALL.len();
const TOPICS: [Topic; PARTS + 5] = [
    Topic::Part(Part::Subdomain),
    Topic::Part(Part::Name),
    Topic::Part(Part::Suffix),
    Topic::Part(Part::Path),
    Topic::Part(Part::Query),
    Topic::Brand,
    Topic::Popularity,
    Topic::Platform,
    Topic::Keywords,
    Topic::Form,
];
/// The groups after the topics, and the parts that each spans.
const SPANS: [(Span, std::ops::Range<usize>); 3] =
    [(Span::Host, 0..3), (Span::Rest, 3..5), (Span::Whole, 0..5)];
/// Padded to whole vectors.
const GROUPS: usize = 16;

fn group_of_each_feature() -> Vec<usize> {
    let of_topic = |topic: Topic| TOPICS.iter().position(|&own| own == topic);
    let of_span = |span: Span| match span {
        Span::Part(part) => of_topic(Topic::Part(part)),
        wide => SPANS.iter().position(|(own, _)| *own == wide).map(|index| TOPICS.len() + index),
    };
    FEATURES
        .iter()
        .filter_map(|&(_, topic)| of_topic(topic))
        .chain(GRAM_FEATURES.iter().filter_map(|&(_, span)| of_span(span)))
        .collect()
}

impl UrlModel {
    /// For each URL, reasons whose contributions sum to its raw score. `judgements` may be empty.
    pub fn reasons(&self, urls: &[Url], judgements: Vec<Judgement>, detail: Detail) -> Vec<Vec<Reason>> {
        let judgements = if judgements.len() == urls.len() { judgements } else { self.judge(urls) };
        let mut cases: Vec<(usize, Judgement)> = judgements.into_iter().enumerate().collect();
        cases.sort_by_key(|(_, judgement)| judgement.is_screened);
        let stages = cases.chunk_by(|a, b| a.1.is_screened == b.1.is_screened);
        let blocks: Vec<_> = stages.flat_map(|cases| cases.chunks(BLOCK)).collect();
        let explained: Vec<_> =
            blocks.par_iter().flat_map_iter(|cases| self.reasons_of_block(urls, cases, detail)).collect();
        let mut reasons = vec![Vec::new(); urls.len()];
        cases.iter().zip(explained).for_each(|(&(place, _), own)| reasons[place] = own);
        reasons
    }

    /// Explains the URLs at some places, which one stage has judged.
    fn reasons_of_block(
        &self,
        urls: &[Url],
        cases: &[(usize, Judgement)],
        detail: Detail,
    ) -> Vec<Vec<Reason>> {
        let views: Vec<Url> =
            cases.iter().map(|(place, own)| own.view.cut(&urls[*place], &self.lexicon)).collect();
        let mut found = Vec::with_capacity(cases.len());
        let features = self.features(&views, |findings, scores| found.push((Facts::from(findings), scores)));
        let (baseline, credits) = self.credits(&features, cases[0].1.is_screened);
        let mut all = Vec::with_capacity(cases.len());
        for ((&(place, judgement), (facts, scores)), credits) in
            cases.iter().zip(found).zip(credits.chunks(GROUPS))
        {
            all.push(self.in_words(
                &urls[place],
                judgement,
                &facts,
                (baseline, by_topic(credits, scores)),
                detail,
            ));
        }
        all
    }

    fn in_words(
        &self,
        url: &Url,
        Judgement { view, handicap, .. }: Judgement,
        facts: &Facts,
        (baseline, mut shares): (f32, [f32; TOPICS.len()]),
        detail: Detail,
    ) -> Vec<Reason> {
        let site = self.lexicon.site(url);
        let borrowed = facts.brand.as_ref().map(|(part, _)| *part).filter(|&part| part != Part::Path);
        // The n-grams of a borrowed name already speak for it, so the two make one reason.
        if let Some(part) = borrowed.filter(|&part| shares[part as usize] > 0.0) {
            shares[PARTS] += std::mem::take(&mut shares[part as usize]);
        }
        if url.is_address() {
            shares[Part::Name as usize] += std::mem::take(&mut shares[Part::Suffix as usize]);
        }
        let describe = |index: usize| match TOPICS[index] {
            Topic::Part(part) if !view.reads(part) => left_aside(part).into(),
            topic => Reason {
                part: facts.part_of(topic),
                ..describe(topic, shares[index] > 0.0, url, &site, facts).into()
            },
        };
        let mut reasons =
            Reason::list(baseline - handicap, &shares, detail, borrowed.map(|_| PARTS), describe);
        self.remembered.explain(url, &mut reasons);
        reasons
    }

    /// The baseline, and each group's credit row after row.
    fn credits(&self, features: &Matrix, is_screened: bool) -> (f32, Vec<f32>) {
        let prepare = |learner: &Model, first_feature: usize| match learner {
            Model::Forest(forest) => {
                Some(forest.attribution(&group_of_each_feature()[first_feature..], GROUPS))
            }
            _ => None,
        };
        if let Some(screen) = self.screen.as_ref().filter(|_| is_screened)
            && let Some(attribution) =
                screen.attribution.get_or_init(|| prepare(&screen.learner, FEATURES.len()))
        {
            return (attribution.baseline(), attribution.credits(&gram_columns(features)));
        }
        if let Some(attribution) = self.attribution.get_or_init(|| prepare(&self.learner, 0)) {
            return (attribution.baseline(), attribution.credits(features));
        }
        let rows: Vec<_> = (0..features.rows()).map(|row| (features.row(row), 0)).collect();
        let (parts, group_of) =
            (Explainer::new(&self.learner, &self.schema.typical).explain(&rows), group_of_each_feature());
        let mut credits = vec![0.0; rows.len() * GROUPS];
        for (credits, parts) in credits.chunks_mut(GROUPS).zip(&parts) {
            parts.features.iter().zip(&group_of).for_each(|(part, &group)| credits[group] += part);
        }
        (parts.first().map_or(0.0, |parts| parts.baseline), credits)
    }
}

fn by_topic(credits: &[f32], scores: PartScores) -> [f32; TOPICS.len()] {
    let mut shares: [f32; TOPICS.len()] = std::array::from_fn(|topic| credits[topic]);
    for (&credit, (_, parts)) in credits[TOPICS.len()..].iter().zip(SPANS) {
        let pull = |part: usize| (scores[part] * credit.signum()).max(0.0);
        let total: f32 = parts.clone().map(pull).sum();
        if total > 0.0 {
            parts.for_each(|part| shares[part] += credit * pull(part) / total);
        } else {
            shares[if parts.start == 0 { Part::Name } else { Part::Path } as usize] += credit;
        }
    }
    shares
}

/// The findings about a URL that outlive the extractor's buffers.
struct Facts {
    brand: Option<(Part, String)>,
    keyword: Option<String>,
    platform: Option<Platform>,
    is_popular: bool,
    has_user: bool,
}

impl Facts {
    /// The part of the URL that a topic speaks of.
    fn part_of(&self, topic: Topic) -> Option<Part> {
        match topic {
            Topic::Part(part) => Some(part),
            Topic::Brand => self.brand.as_ref().map(|(part, _)| *part),
            Topic::Popularity => Some(Part::Name),
            _ => None,
        }
    }
}

impl From<Findings<'_>> for Facts {
    fn from(Findings { brand, keyword, platform, is_popular, has_user, .. }: Findings) -> Self {
        Self {
            brand: brand.map(|brand| (brand.part, describe_brand(&brand))),
            keyword: keyword.map(str::to_owned),
            platform,
            is_popular,
            has_user,
        }
    }
}

pub(crate) fn describe_brand(&BrandMatch { domain, part, likeness, .. }: &BrandMatch) -> String {
    match (part, likeness) {
        (Part::Path, _) => format!("the path borrows the name of {domain}"),
        (_, Likeness::Disguised) => format!("looks like {domain}, in disguised spelling"),
        (_, Likeness::Typo) => format!("looks like {domain}, but for one letter"),
        (_, Likeness::SameName) => format!("looks like {domain}, under another ending"),
        (_, Likeness::Embedded) => format!("looks like {domain}, whose name it borrows"),
    }
}

fn left_aside(part: Part) -> String {
    let name = match part {
        Part::Path => "path",
        Part::Query => "query",
        _ => "subdomain",
    };
    format!("it is judged with no {name}, which could be padding")
}

fn describe(topic: Topic, is_against: bool, url: &Url, site: &gannet_url::Site, facts: &Facts) -> String {
    let kind = if is_against { "malicious" } else { "benign" };
    let resembles = |what: &str, mark: &str, text: &str| match text {
        "" => format!("it has no {what}"),
        _ => format!("the {what} \"{mark}{}\" resembles {kind} ones", excerpt(text, 48)),
    };
    match topic {
        Topic::Part(Part::Name | Part::Suffix) if url.is_address() => "the host is a bare IP address".into(),
        Topic::Part(Part::Subdomain) => resembles("subdomain", "", site.subdomain),
        Topic::Part(Part::Name) => resembles("name", "", site.name),
        Topic::Part(Part::Suffix) => format!(
            "the ending .{} is {} abused",
            excerpt(site.suffix, 48),
            if is_against { "often" } else { "seldom" }
        ),
        Topic::Part(Part::Path) => resembles("path", "/", url.path_and_query().0.trim_end_matches('/')),
        Topic::Part(Part::Query) => resembles("query", "", url.path_and_query().1),
        Topic::Brand => facts.brand.as_ref().map_or("it borrows no known brand", |(_, text)| text).into(),
        Topic::Popularity => format!(
            "{} is {}among the popular sites",
            excerpt(site.domain, 48),
            if facts.is_popular { "" } else { "not " }
        ),
        Topic::Platform => match facts.platform {
            Some(Platform::Subdomains) => format!("anyone can get a name under {}", site.suffix),
            Some(Platform::Paths) => format!("anyone can publish on {}", url.short_host()),
            Some(Platform::Shortener) => "it is a shortened link, which hides its target".into(),
            None => "it is not on a free-hosting platform".into(),
        },
        Topic::Keywords => {
            facts.keyword.as_ref().map_or("it holds no word that lures favour".into(), |word| {
                format!("it holds \"{word}\", a word that lures favour")
            })
        }
        Topic::Form if is_against && facts.has_user => "a user name stands before the real host".into(),
        Topic::Form if is_against && url.port().is_some() => "it names an unusual port".into(),
        Topic::Form => format!("its length and mix of characters resemble {kind} URLs"),
    }
}
