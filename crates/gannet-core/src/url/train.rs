//! Training the URL model: holding domains back, fitting, calibrating and reporting.

use foldhash::HashSet;
use gannet_io::{Table, Value};
use gannet_learn::calibration::{Platt, Quantiles};
use gannet_learn::random::uniform;
use gannet_url::{Lexicon, Url};

use super::corpus::{self, Example};
use super::recipe::{Fitted, LARGE, Recipe};
use super::weights::weigh;
use super::{UrlModel, builtin_lexicon};
use crate::data::{Frame, find_url};
use crate::decision::Calibration;
use crate::detector::Kind;
use crate::drift::{PROFILED_ROWS, Profile};
use crate::eval::{Outcome, Outcomes};
use crate::{Detector, Error, Progress, Result, TrainOptions, Trained};

pub(crate) fn train(
    frame: Frame,
    recipe: &Recipe,
    options: &TrainOptions,
    progress: &dyn Progress,
) -> Result<Trained> {
    let lexicon = if options.popular.is_some() { Lexicon::basic() } else { builtin_lexicon()? };
    let mut examples = corpus::examples(&frame, &lexicon, progress)?;
    let malicious = examples.iter().filter(|example| example.is_malicious).count();
    progress.note(&format!("training on raw URLs: {} rows, {malicious} of them malicious", examples.len()));
    weigh(&mut examples, recipe.weighting, &lexicon);
    let share = options.holdout.unwrap_or(if examples.len() >= 3 * LARGE { 0.1 } else { 0.2 });
    let held_groups = corpus::held_back_groups(&examples, share, options.data.seed);
    let (held, mut fitted): (Vec<&Example>, Vec<&Example>) =
        examples.iter().partition(|example| held_groups.contains(&example.group));
    let lexicon = match &options.popular {
        Some(file) => {
            progress.stage("finding brands");
            lexicon.with_origins(
                &origins(file)?,
                fitted.iter().map(|example| (example.url.host_only(), example.is_malicious)),
            )
        }
        None => lexicon,
    };

    let Fitted { mut model, mut importance, platt } =
        recipe.fit(&fitted, lexicon, &frame.classes, options, progress)?;
    let (mut calibration, mut held_back) = (Calibration { platt, ..Calibration::default() }, None);
    let (urls, is_threat) = profiled(&held, &fitted);
    let mut profile = Profile::new(&model.sight(&urls), &is_threat, |row| urls[row].is_bare());
    if share > 0.0 {
        progress.stage("calibrating");
        let margins = margins(&model, held.iter().map(|example| example.url.clone()));
        calibration.platt =
            Platt::fit(&margins, &held.iter().map(|example| example.is_malicious).collect::<Vec<_>>());
        set_quantiles(&mut calibration, &model, &held);
        calibration.set_budget(options.fpr, progress)?;
        held_back = outcomes(&frame, &held, &margins, &calibration)?.evaluate(calibration.fpr, None);
        if recipe.refit && held.iter().any(|example| example.is_malicious) {
            // The latest attacks teach the most. Benign rows stay out, so thresholds stay honest.
            fitted.extend(held.iter().filter(|example| example.is_malicious));
            Fitted { model, importance, .. } =
                recipe.fit(&fitted, model.lexicon, &frame.classes, options, progress)?;
            set_quantiles(&mut calibration, &model, &held);
            profile = profile.refitted(&model.sight(&urls), &is_threat, |row| urls[row].is_bare());
        }
    }
    let provenance =
        options.provenance(examples.len(), model.schema.features.iter().cloned().zip(importance));
    let detector =
        Detector::new(Kind::Url(Box::new(model)), calibration, provenance).with_profile(Some(profile));
    Ok(Trained { detector, held_back })
}

/// A sample of the rows `held` back, or for a class that has none there, of those `fitted`.
fn profiled<'f>(held: &[&Example<'f>], fitted: &[&Example<'f>]) -> (Vec<Url<'f>>, Vec<bool>) {
    let is_held = [false, true].map(|side| held.iter().any(|example| example.is_malicious == side));
    let others = fitted.iter().filter(|example| !is_held[usize::from(example.is_malicious)]);
    let all: Vec<&&Example> = held.iter().chain(others).collect();
    let drawn = all
        .iter()
        .filter(|example| uniform(0, example.row.into()) * (all.len() as f64) < PROFILED_ROWS as f64);
    drawn.map(|example| (example.url.clone(), example.is_malicious)).unzip()
}

fn margins<'a>(model: &UrlModel, urls: impl Iterator<Item = Url<'a>>) -> Vec<f32> {
    model.margins(&urls.collect::<Vec<_>>())
}

fn set_quantiles(calibration: &mut Calibration, model: &UrlModel, held: &[&Example]) {
    let benign = held.iter().copied().filter(|example| !example.is_malicious);
    let quantiles = |examples: &[&Example], cut: for<'u> fn(&'u Url) -> Url<'u>| {
        let margins = margins(model, examples.iter().map(|example| cut(&example.url)));
        Quantiles::new(margins.into_iter().zip(examples.iter().map(|example| example.weight)).collect())
    };
    let mut seen = HashSet::default();
    let hosts: Vec<_> = benign.clone().filter(|example| seen.insert(example.url.short_host())).collect();
    let with_paths: Vec<_> = benign.clone().filter(|example| !example.url.is_bare()).collect();
    // Where either kind of row is scarce, one pool serves better than two.
    let is_plenty =
        |examples: &[&Example]| examples.len() >= 3000 || examples.len() * 2 >= benign.clone().count();
    calibration.benign =
        quantiles(&if is_plenty(&with_paths) { with_paths } else { benign.clone().collect() }, |url| {
            url.clone()
        });
    calibration.benign_hosts = is_plenty(&hosts).then(|| quantiles(&hosts, |url| url.host_only()));
}

fn outcomes(
    frame: &Frame,
    held: &[&Example],
    margins: &[f32],
    calibration: &Calibration,
) -> Result<Outcomes> {
    let thresholds = calibration.thresholds(None)?;
    let mut outcomes = Outcomes::new(frame.classes.names.clone());
    for (example, &margin) in held.iter().zip(margins) {
        let is_flagged = super::is_malicious(margin, &example.url, thresholds);
        let outcome = Outcome {
            class: example.is_malicious.into(),
            is_threat: example.is_malicious,
            decided: is_flagged.into(),
            is_flagged,
            score: calibration.platt.probability(margin),
        };
        let source = frame.roles.source.map(|_| frame.source_names.texts[example.source as usize].as_str());
        outcomes.push(outcome, source, || frame.urls.get(example.row as usize).to_owned());
    }
    Ok(outcomes)
}

/// Reads origins and ranks. Without a column of ranks, the rows are in rank order.
fn origins(file: &str) -> Result<Vec<(Url<'static>, u32)>> {
    let table = Table::open(file)?;
    let column = find_url(&table).ok_or_else(|| table.error("no column holds origins or host names"))?;
    let rank_column = (0..table.columns().len()).find(|&own| {
        own != column && (table.columns().len() == 2 || table.columns()[own].to_lowercase().contains("rank"))
    });
    let mut origins = Vec::new();
    for batch in table {
        let batch = batch?;
        for row in 0..batch.rows() {
            let refusal = |cause: String| Error::in_file(file, format!("line {}: {cause}", batch.line(row)));
            let rank = match rank_column.map(|column| batch.value(row, column)) {
                None => origins.len() as u32 + 1,
                Some(Value::Number(rank)) => rank as u32,
                Some(_) => return Err(refusal("the rank is not a number".into())),
            };
            origins.push((
                Url::parse(&batch.text(row, column))
                    .map_err(|cause| refusal(cause.to_string()))?
                    .into_owned(),
                rank,
            ));
        }
    }
    Ok(origins)
}
