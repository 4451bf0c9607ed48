//! The step of a scan that improves its URL rows by look-ups.

use std::sync::{Arc, Mutex};

use gannet_url::{Lexicon, Url};

use super::policy::{Purse, Visitor};
use super::{Answer, Group, Oracle, Policy, Subject, is_telling, log_odds, url_model};
use crate::decision::Thresholds;
use crate::{Detector, Error, Purchase, Reason, Refiner, Result, Row, Scanner, Verdict};

/// Buys look-ups for batches of rows. It can be shared between threads.
pub struct Lookups<'a> {
    scanner: Scanner<'a>,
    detector: &'a Detector,
    lexicon: &'a Lexicon,
    thresholds: Thresholds,
    policy: Policy,
    oracle: Box<dyn Oracle + 'a>,
    budget: f32,
    /// The budget of all URLs so far, less what was spent.
    balance: Mutex<f64>,
}

/// A row that may be asked about.
struct Case<'r, 't> {
    row: &'r mut Row<'t>,
    subject: Subject,
    is_bare: bool,
    /// Its page, if that was fetched to see where it leads, and whether the page is the subject's.
    page: Option<(Arc<Answer>, bool)>,
}

impl Purse for Mutex<f64> {
    fn balance(&self) -> f32 {
        *self.lock().expect("no holder panics") as f32
    }

    fn pay(&self, cost: f32) -> bool {
        let mut balance = self.lock().expect("no holder panics");
        let is_covered = *balance + 1e-6 >= f64::from(cost);
        *balance -= if is_covered { cost.into() } else { 0.0 };
        is_covered
    }
}

impl<'a> Lookups<'a> {
    /// `scanner` judges where links lead. It must be made from `detectors` and `fpr`, like the one
    /// that this refines. The mean cost of a URL never passes `budget`.
    pub fn new(
        scanner: Scanner<'a>,
        detectors: &'a [Detector],
        fpr: Option<f64>,
        policy: Policy,
        oracle: Box<dyn Oracle + 'a>,
        budget: f32,
    ) -> Result<Self> {
        if !(budget >= 0.0 && budget.is_finite()) {
            return Err(Error::Refused(format!("a look-up budget is a cost from 0 up, and {budget} is not")));
        }
        let first = detectors.iter().find(|detector| url_model(detector).is_ok()).or(detectors.first());
        let detector = first.ok_or(Error::Refused("no model was given".into()))?;
        let thresholds = detector.calibration.thresholds(fpr)?.unwrap_or_default();
        let lexicon = &url_model(detector)?.lexicon;
        Ok(Self { scanner, detector, lexicon, thresholds, policy, oracle, budget, balance: Mutex::new(0.0) })
    }
}

impl Refiner for Lookups<'_> {
    /// Looks up what is worth it, and changes those rows' scores, verdicts and reasons. Rows that a
    /// list decided are left alone. It blocks until the answers are in.
    fn refine<'t>(&'t self, rows: &mut [Row<'t>]) {
        let (mut cases, mut urls) = (Vec::new(), 0.0);
        for row in rows.iter_mut().filter(|row| row.url.is_some() && row.error.is_none()) {
            (row.bought, row.cost, urls) = (Some(Vec::new()), Some(0.0), urls + 1.0);
            if let Some((subject, is_bare)) =
                row.url.as_deref().filter(|_| row.list.is_none()).and_then(|url| self.subject(url))
            {
                cases.push(Case { row, subject, is_bare, page: None });
            }
        }
        *self.balance.lock().expect("no holder panics") += urls * f64::from(self.budget);
        self.follow_shorteners(&mut cases);
        cases.retain(|case| case.row.list.is_none() && case.row.margin.is_some());

        let mut visitors: Vec<Visitor> = cases.iter().map(|case| self.visitor(case)).collect();

        let mut fetch = |wants: &[(usize, Group)]| {
            let answers = self.ask(wants.iter().map(|&(place, group)| (group, &cases[place].subject)));
            wants
                .iter()
                .zip(&answers)
                .for_each(|(&(place, group), answer)| charge(cases[place].row, group, answer));
            answers.iter().map(|answer| self.values(answer)).collect()
        };
        self.policy.shop(&mut visitors, self.budget, &self.balance, &mut fetch);
        cases.into_iter().zip(visitors).for_each(|(case, visitor)| self.conclude(case, &visitor));
    }
}

impl Lookups<'_> {
    fn subject(&self, text: &str) -> Option<(Subject, bool)> {
        let url = Url::parse(text).ok()?;
        Some((Subject::new(text, self.lexicon)?, url.target().unwrap_or(url).is_bare()))
    }

    fn ask<'s>(&self, questions: impl Iterator<Item = (Group, &'s Subject)>) -> Vec<Arc<Answer>> {
        let is_listed = |url: &str| self.scanner.urls(&[url]).is_ok_and(|rows| rows[0].list.is_some());
        self.oracle.ask(&questions.collect::<Vec<_>>(), &is_listed)
    }

    fn values(&self, answer: &Answer) -> Vec<f32> {
        self.policy.columns.iter().map(|column| answer.value(column)).collect()
    }

    /// Judges each shortened link by the first malicious URL on its way, or else by the last, since
    /// a lure may send on to a harmless page all whom it does not want.
    fn follow_shorteners(&self, cases: &mut [Case]) {
        let is_bought = |case: &&mut Case| {
            let is_link = case.subject.is_shortener() && !case.is_bare;
            is_link && self.oracle.offers(Group::Page, &case.subject) && self.balance.pay(Group::Page.cost())
        };
        let short: Vec<&mut Case> = cases.iter_mut().filter(is_bought).collect();
        let answers = self.ask(short.iter().map(|case| (Group::Page, &case.subject)));
        for (case, answer) in short.into_iter().zip(answers) {
            charge(case.row, Group::Page, &answer);
            let way: Vec<&str> = answer.redirects.iter().map(String::as_str).collect();
            let is_short = |url: &str| self.subject(url).is_some_and(|(subject, _)| subject.is_shortener());
            let mut stops = self.scanner.urls(&way).unwrap_or_default();
            stops.retain(|stop| {
                stop.error.is_none()
                    && (stop.list == Some("block") || !stop.url.as_deref().is_some_and(is_short))
            });
            let worst = stops.iter().position(|stop| stop.verdict == Verdict::Malicious);
            let mut is_own = false;
            if let Some(stop) = worst.or(stops.len().checked_sub(1)).map(|place| stops.swap_remove(place)) {
                let (row, url) = (&mut *case.row, stop.url.as_deref().unwrap_or_default());
                (row.judged, row.unresolved) = (stop.judged.or(stop.host.map(String::from)), stop.unresolved);
                (row.score, row.verdict, row.list, row.class_index) =
                    (stop.score, stop.verdict, stop.list, stop.class_index);
                (row.margin, row.raw_score, row.reasons) = (stop.margin, stop.raw_score, stop.reasons);
                if let Some(target) = self.subject(url) {
                    ((case.subject, case.is_bare), is_own) = (target, way.last() == Some(&url));
                }
            }
            case.page = Some((answer, is_own));
        }
    }

    fn visitor(&self, case: &Case) -> Visitor {
        let is_offered = |group: Group| {
            let is_fetched = group == Group::Page && case.page.is_some();
            !is_fetched && is_telling(group, &case.subject) && self.oracle.offers(group, &case.subject)
        };
        let [prior, threshold] = [case.row.margin.unwrap_or_default(), self.thresholds.of(case.is_bare)]
            .map(|margin| log_odds(self.detector, margin));
        let mut visitor = self.policy.visitor(prior, threshold, Group::ALL.map(is_offered));
        if let Some((answer, true)) = &case.page {
            self.policy.learn(&mut visitor, Group::Page, &self.values(answer));
        }
        visitor
    }

    fn conclude(&self, case: Case, visitor: &Visitor) {
        let (threshold, row, platt) =
            (self.thresholds.of(case.is_bare), case.row, self.detector.calibration.platt);
        let Some(mut margin) = row.margin.filter(|_| visitor.evidence() != 0.0) else { return };
        let closing = row.reasons.pop().unwrap_or(Reason::new("the URL itself".into(), margin));
        for &(group, shift) in visitor.bought.iter().filter(|&&(_, shift)| shift != 0.0) {
            let purchase = row.bought.iter().flatten().find(|purchase| purchase.group == group.name());
            let found = purchase.and_then(|purchase| purchase.found.as_deref()).unwrap_or_default();
            let contribution = shift / platt.slope as f32;
            row.reasons.push(Reason::new(format!("{}: {found}", group.name()), contribution));
            margin += contribution;
        }
        row.reasons.push(closing);
        (row.margin, row.raw_score, row.score) =
            (Some(margin), Some(margin), Some(platt.probability(margin)));
        row.verdict = if margin > threshold { Verdict::Malicious } else { Verdict::Benign };
        row.class_index = (margin > threshold).into();
    }
}

fn charge(row: &mut Row, group: Group, answer: &Answer) {
    let purchase = Purchase { group: group.name(), cost: group.cost(), found: Some(answer.found.clone()) };
    row.bought.get_or_insert_default().push(purchase);
    *row.cost.get_or_insert_default() += group.cost();
}
