//! Fitting a policy, and measuring it on domains that it has not seen.

use std::sync::Mutex;

use gannet_learn::calibration::Platt;

use gannet_learn::{Dataset, Learner, Matrix, Model, costly, holdout};

use super::cases::Cases;
use super::policy::Visitor;
use super::report::{Measures, Outcome, PolicyReport, Trial, spent};
use super::{Group, Policy};
use crate::{DataOptions, Detector, Error, Progress, Result};

const FOLDS: usize = 5;
const BUDGETS: [f32; 5] = [0.25, 0.5, 1.0, 1.5, 2.0];
/// A small booster, since look-ups are slow to collect and their tables short.
/// One judge weighs each answer as it arrives, so there are no specialists.
const BOOSTER: [&str; 5] = ["trees=500", "leaves=8", "leafwise.rate=0.03", "min_rows=50", "specialists=0"];

/// The agent's rival, under the same judge: it buys everything for the least certain rows, until
/// it has spent at least `total`.
fn cascade(unaided: &[Outcome], informed: &[Outcome], mut total: f64) -> Vec<Outcome> {
    let mut rows: Vec<_> = unaided.iter().zip(informed).collect();
    rows.sort_by(|a, b| a.0.0.abs().total_cmp(&b.0.0.abs()));
    let choose = |(&without, &with): (&Outcome, &Outcome)| {
        let chosen = if total > 0.0 { with } else { without };
        total -= f64::from(chosen.1);
        chosen
    };
    rows.into_iter().map(choose).collect()
}

/// Fits a policy for `detector` to a labelled table of URLs and look-up columns, and reports how
/// such a policy does on other domains. `settings` are those of the `costly` learner.
pub fn train_policy(
    file: &str,
    detector: &Detector,
    options: &DataOptions,
    settings: &[String],
    progress: &dyn Progress,
) -> Result<(Policy, PolicyReport)> {
    if let Some(pair) = settings
        .iter()
        .find(|pair| ["policy", "judge", "strong"].contains(&pair.split('=').next().unwrap_or("").trim()))
    {
        return Err(Error::Refused(format!(
            "`{pair}`: a look-up policy is always the agent over one leaf-wise booster"
        )));
    }
    let pairs: Vec<&str> = BOOSTER.into_iter().chain(settings.iter().map(String::as_str)).collect();
    Learner::with("costly", &pairs)?;
    let study = Study { cases: Cases::read(file, detector, options, progress)?, pairs, seed: options.seed };
    progress.stage("fitting the policy");
    let policy = study.fit(&study.cases.data)?;
    let report = study.cross_validate(&policy, progress)?;
    let first = report.trials.iter().find(|trial| trial.by_cascade);
    Ok((Policy { cascade_from: first.map_or(f32::INFINITY, |trial| trial.budget), ..policy }, report))
}

struct Study<'s> {
    cases: Cases,
    pairs: Vec<&'s str>,
    seed: u64,
}

impl Study<'_> {
    fn fit(&self, data: &Dataset) -> Result<Policy> {
        let columns = &self.cases.columns;
        let for_sale = |group: Group| {
            let own: Vec<u32> =
                (1..).zip(columns).filter(|(_, column)| column.0 == group).map(|(place, _)| place).collect();
            (!own.is_empty()).then(|| costly::Group {
                name: group.name().into(),
                cost: group.cost(),
                columns: own,
            })
        };
        let learner = Learner::with("costly", &self.pairs)?;
        let model = learner
            .with_costs(Group::ALL.into_iter().filter_map(for_sale).collect())?
            .fit(data, self.seed)?;
        let is_malicious: Vec<bool> = data.labels.iter().map(|&label| label == 1).collect();
        let line = Platt::fit(&data.features.columns()[0], &is_malicious);
        let even = (-line.intercept / line.slope) as f32;
        let mut distances: Vec<f32> =
            data.features.columns()[0].iter().map(|prior| (prior - even).abs()).collect();
        distances.sort_unstable_by(f32::total_cmp);
        Ok(Policy {
            columns: columns.iter().map(|&(_, name)| name.into()).collect(),
            even,
            distances: (0..100).map(|percent| distances[percent * distances.len() / 100]).collect(),
            cascade_from: f32::INFINITY,
            model,
        })
    }

    fn fit_offline(&self, data: &Dataset) -> Result<Model> {
        let features = Matrix::from_columns(vec![data.features.columns()[0].clone()]);
        // The agent's own settings are among the pairs, and were checked with it.
        let booster =
            Learner::new("leafwise", Default::default(), &gannet_learn::Settings::parse(&self.pairs)?)?;
        Ok(booster.fit(&Dataset::new(features, data.labels.clone()), self.seed)?)
    }

    fn cross_validate(&self, whole: &Policy, progress: &dyn Progress) -> Result<PolicyReport> {
        let Cases { data, thresholds, .. } = &self.cases;
        let folds = holdout::deal(data, &[1.0 / FOLDS as f64; FOLDS], self.seed);
        let everything: f32 = whole.groups().into_iter().map(Group::cost).sum();
        let budgets: Vec<_> =
            BUDGETS.into_iter().filter(|&budget| budget < everything).chain([everything]).collect();
        let (mut offline, mut runs) = (Vec::new(), vec![[const { Vec::new() }; 4]; budgets.len()]);
        for fold in 0..FOLDS {
            progress.stage(&format!("measuring on fold {} of {FOLDS}", fold + 1));
            let (held, rest): (Vec<u32>, Vec<u32>) =
                (0..data.rows() as u32).partition(|&row| usize::from(folds[row as usize]) == fold);
            let (known, unseen) = (data.select(&rest), data.select(&held));
            let agent = self.fit(&known)?;
            let cascading = Policy { cascade_from: 0.0, ..agent.clone() };
            let margins = self.fit_offline(&known)?.margins(&unseen.features);
            offline.extend(
                margins.into_iter().zip(&unseen.labels).map(|(margin, &label)| (margin, 0.0, label == 1)),
            );
            let [unaided, informed] =
                [0.0, everything].map(|budget| self.play(&agent, &held, budget, |_| agent.even));
            for (&budget, [at_even, rival, agent_scan, cascade_scan]) in budgets.iter().zip(&mut runs) {
                let outcomes = self.play(&agent, &held, budget, |_| agent.even);
                rival.extend(cascade(&unaided, &informed, spent(&outcomes)));
                at_even.extend(outcomes);
                agent_scan.extend(self.play(&agent, &held, budget, |row| thresholds[row]));
                cascade_scan.extend(self.play(&cascading, &held, budget, |row| thresholds[row]));
            }
        }
        let unaided =
            |row: usize| (data.features.columns()[0][row] - thresholds[row], 0.0, data.labels[row] == 1);
        let measured: Vec<_> =
            runs.into_iter().map(|runs| runs.map(|outcomes| Measures::new(&outcomes))).collect();
        let last_lead = measured.iter().rposition(|[agent, cascade, ..]| agent.errors < cascade.errors);
        let trial =
            |(place, (budget, [agent, cascade, agent_scan, cascade_scan])): (usize, (f32, [Measures; 4]))| {
                let by_cascade = Some(place) > last_lead;
                Trial {
                    budget,
                    agent,
                    cascade,
                    by_cascade,
                    scan: if by_cascade { cascade_scan } else { agent_scan },
                }
            };
        Ok(PolicyReport {
            rows: data.rows(),
            malicious: data.labels.iter().filter(|&&label| label == 1).count(),
            columns: whole.columns.clone(),
            offline: Measures::new(&offline),
            offline_scan: Measures::new(&(0..data.rows()).map(unaided).collect::<Vec<_>>()),
            trials: budgets.into_iter().zip(measured).enumerate().map(trial).collect(),
        })
    }

    /// Runs the policy as a scan does, with the table for its answers.
    fn play(
        &self,
        policy: &Policy,
        rows: &[u32],
        budget: f32,
        threshold: impl Fn(usize) -> f32,
    ) -> Vec<Outcome> {
        let Cases { data, columns, offers, .. } = &self.cases;
        let (features, sold) = (data.features.columns(), policy.groups());
        let visitor = |&row: &u32| {
            let offered =
                Group::ALL.map(|group| sold.contains(&group) && offers[row as usize][group as usize]);
            policy.visitor(features[0][row as usize], threshold(row as usize), offered)
        };
        let mut visitors: Vec<Visitor> = rows.iter().map(visitor).collect();
        let answer = |&(place, group): &(usize, Group)| {
            let cells = columns.iter().zip(&features[1..]);
            cells
                .map(
                    |(column, values)| {
                        if column.0 == group { values[rows[place] as usize] } else { f32::NAN }
                    },
                )
                .collect()
        };
        let purse = Mutex::new(f64::from(budget) * rows.len() as f64);
        policy.shop(&mut visitors, budget, &purse, &mut |wants| wants.iter().map(answer).collect());
        let cost = |visitor: &Visitor| visitor.bought.iter().map(|(group, _)| group.cost()).sum();
        visitors
            .iter()
            .zip(rows)
            .map(|(visitor, &row)| (visitor.lead(), cost(visitor), data.labels[row as usize] == 1))
            .collect()
    }
}
