//! Prometheus metrics. No label holds a URL, a name or an address.

use std::time::Duration;

use anyhow::Result;
use gannet_core::network::AlertKind;
use gannet_core::{Records, Row, Verdict};
use hyper::StatusCode;
use prometheus::core::Collector;
use prometheus::{
    CounterVec, GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry,
    TextEncoder,
};

use super::drift::Samples;
use crate::live::Live;
use crate::models::Models;

const SECONDS: &[f64] = &[0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];
const SCORES: &[f64] = &[0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999];

const MOST_FEATURES: usize = 128;

pub struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    durations: HistogramVec,
    verdicts: [IntCounter; 3],
    scores: Histogram,
    corrections: IntCounterVec,
    alerts: IntCounterVec,
    evictions: IntCounter,
    pub samples: Samples,
}

fn registered<C: Collector + Clone + 'static>(registry: &Registry, made: prometheus::Result<C>) -> Result<C> {
    let collector = made?;
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}

fn registry() -> Result<Registry> {
    Ok(Registry::new_custom(Some("gannet".into()), None)?)
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let registry = registry()?;
        let counters =
            |name, help, labels| registered(&registry, IntCounterVec::new(Opts::new(name, help), labels));
        let verdicts = counters("verdicts_total", "URLs and rows judged.", &["verdict"])?;
        let durations =
            HistogramOpts::new("request_duration_seconds", "The time from a request's head to its response.");
        let scores = HistogramOpts::new("score", "The scores that the models gave.");
        Ok(Self {
            requests: counters("requests_total", "Requests answered.", &["route", "status"])?,
            durations: registered(
                &registry,
                HistogramVec::new(durations.buckets(SECONDS.into()), &["route"]),
            )?,
            verdicts: [Verdict::Benign, Verdict::Malicious, Verdict::Invalid]
                .map(|verdict| verdicts.with_label_values(&[verdict.name()])),
            scores: registered(&registry, Histogram::with_opts(scores.buckets(SCORES.into())))?,
            corrections: counters("corrections_total", "Corrections stored.", &["label"])?,
            samples: Samples::default(),
            alerts: counters("alerts_total", "Alerts in uploaded traffic.", &["kind"])?,
            evictions: registered(
                &registry,
                IntCounter::new("evicted_flows_total", "Flows that were ended early to make room."),
            )?,
            registry,
        })
    }

    pub fn count_request(&self, route: &str, status: StatusCode, time: Duration) {
        self.requests.with_label_values(&[route, status.as_str()]).inc();
        self.durations.with_label_values(&[route]).observe(time.as_secs_f64());
    }

    pub fn count_rows(&self, models: &Models, rows: &[Row], records: Option<&Records>) {
        self.samples.offer(models, rows, records);
        let (mut counts, scores) = ([0; 3], self.scores.local());
        for row in rows.iter().filter(|row| row.message().is_none()) {
            counts[row.verdict as usize] += 1;
            row.score.filter(|_| row.list.is_none()).inspect(|&score| scores.observe(score));
        }
        scores.flush();
        self.verdicts
            .iter()
            .zip(counts)
            .filter(|&(_, count)| count > 0)
            .for_each(|(total, count)| total.inc_by(count));
    }

    pub fn count_correction(&self, label: Verdict) {
        self.corrections.with_label_values(&[label.name()]).inc();
    }

    pub fn count_alert(&self, kind: AlertKind) {
        self.alerts.with_label_values(&[kind.name()]).inc();
    }

    pub fn count_evictions(&self, flows: u64) {
        self.evictions.inc_by(flows);
    }

    pub fn text(&self, live: &Live) -> Result<String> {
        // What describes the present is made anew, so that a replaced model leaves no series behind.
        let (present, ready, reloads) = (registry()?, live.current(), live.reloads());
        let gauges = |name, help, labels| registered(&present, GaugeVec::new(Opts::new(name, help), labels));
        gauges("build_info", "The version of gannet.", &["version"])?
            .with_label_values(&[env!("CARGO_PKG_VERSION")])
            .set(1.0);
        let models = gauges("model_info", "The models in use.", &["kind", "id"])?;
        ready
            .models()
            .summaries()
            .iter()
            .for_each(|model| models.with_label_values(&[model.kind, &model.id]).set(1.0));
        let is_current =
            gauges("last_reload_successful", "Whether the files on the disk are the ones in use.", &[])?;
        is_current.with_label_values::<&str>(&[]).set(f64::from(reloads.error.is_none()));
        let outcomes =
            CounterVec::new(Opts::new("reloads_total", "Reloads of the models and lists."), &["outcome"]);
        let outcomes = registered(&present, outcomes)?;
        for (outcome, count) in [("done", reloads.done), ("failed", reloads.failed)] {
            outcomes.with_label_values(&[outcome]).inc_by(count as f64);
        }
        let [drifted, rows, score, feature] = [
            gauges(
                "drifted",
                "Whether the scores or a feature have shifted much since training.",
                &["kind"],
            )?,
            gauges("drift_rows", "The sampled records behind the drift figures.", &["kind"])?,
            gauges("drift_score_psi", "The population stability index of the raw scores.", &["kind"])?,
            gauges(
                "drift_feature_psi",
                "The same for the features that have shifted most.",
                &["kind", "feature"],
            )?,
        ];
        for (kind, report) in self.samples.reports(ready.models()) {
            drifted.with_label_values(&[kind]).set(report.drifted.into());
            rows.with_label_values(&[kind]).set(report.rows as f64);
            score.with_label_values(&[kind]).set(report.score.psi);
            for shift in report.features.iter().take(MOST_FEATURES) {
                feature.with_label_values(&[kind, &shift.name]).set(shift.psi);
            }
        }
        Ok(TextEncoder::new().encode_to_string(&[self.registry.gather(), present.gather()].concat())?)
    }
}
