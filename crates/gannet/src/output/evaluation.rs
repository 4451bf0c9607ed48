//! An evaluation as text.

use gannet_core::{Changes, Evaluation, RecallAtRate};

use super::{grid, printable};

/// More classes than this make a confusion matrix too wide to read.
const WIDEST_MATRIX: usize = 6;

fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}

fn at_rate(recall: &RecallAtRate) -> String {
    format!("recall at {}% false alarms", recall.fpr * 100.0)
}

pub fn describe_evaluation(evaluation: &Evaluation) -> String {
    let Evaluation { rows, threats, invalid, rule, .. } = evaluation;
    let left_out = if *invalid > 0 { format!("; {invalid} more held no URL") } else { String::new() };
    let mut sections = vec![
        format!("{rows} rows, {threats} of them threats{left_out}. The rule is {rule}.\n"),
        measures(evaluation),
        classes(evaluation),
    ];
    sections.extend((!evaluation.by.is_empty()).then(|| grid(evaluation.slice_cells())));
    sections.extend(evaluation.against.iter().map(|changes| changed_verdicts(evaluation, changes)));
    sections.join("\n")
}

fn changed_verdicts(evaluation: &Evaluation, changes: &Changes) -> String {
    const SHOWN: usize = 10;
    let Changes { changed, other, .. } = changes;
    let [recall, fpr] = [(other["recall"], evaluation.recall), (other["fpr"], evaluation.fpr)]
        .map(|(before, now)| format!("from {:.3}% to {:.3}%", 100.0 * before, 100.0 * now));
    let kinds = [
        ("newly missed", changes.newly_missed),
        ("new false alarm", changes.new_false_alarms),
        ("newly found", changes.newly_found),
        ("cleared false alarm", changes.cleared_false_alarms),
    ];
    let listing = |(kind, count): (&str, u64)| {
        let rows = changes.rows.iter().filter(|row| row.change == kind).take(SHOWN);
        let lines = rows
            .map(|row| format!("  {:.4} to {:.4}  {}\n", row.other_score, row.score, printable(&row.record)));
        format!("{kind}: {count}\n{}", lines.collect::<String>())
    };
    format!(
        "Against the other model, {changed} verdicts change. Recall goes {recall}, and false alarms {fpr}.\n{}",
        kinds.map(listing).concat()
    )
}

fn measures(e: &Evaluation) -> String {
    let plain = |value: f64| format!("{value:.4}");
    let optional = |value: Option<f64>| value.map_or("-".into(), plain);
    let pairs = [
        ("accuracy", percent(e.accuracy), "ROC AUC", optional(e.roc_auc)),
        ("precision", percent(e.precision), "PR AUC", optional(e.pr_auc)),
        ("recall", percent(e.recall), "F1", plain(e.f1)),
        ("false alarms", format!("{:.3}%", e.fpr * 100.0), "macro F1", plain(e.macro_f1)),
        ("misses", percent(e.fnr), "weighted F1", plain(e.weighted_f1)),
        ("balanced accuracy", percent(e.balanced_accuracy), "G-mean", plain(e.g_mean)),
        ("log loss", plain(e.log_loss), "IBA", plain(e.iba)),
    ];
    let fixed = e.recall_at_fpr.iter().map(|at| {
        vec![at_rate(at), percent(at.recall), format!("(95%: {} to {})", percent(at.low), percent(at.high))]
    });
    let expected = vec![
        format!("precision if {}% are threats", e.prevalence * 100.0),
        percent(e.precision_at_prevalence),
    ];
    grid(pairs.map(|(a, first, b, second)| vec![a.into(), first, String::new(), b.into(), second]))
        + "\n"
        + &grid(
            fixed
                .chain([expected])
                .chain(e.mean_cost.map(|cost| vec!["mean cost".into(), format!("{cost:.3}")])),
        )
}

fn classes(evaluation: &Evaluation) -> String {
    let is_narrow = evaluation.classes.len() <= WIDEST_MATRIX;
    let decided = evaluation.classes.iter().filter(|_| is_narrow).map(|name| format!("as {name}"));
    let heading =
        ["class", "rows", "precision", "recall"].map(String::from).into_iter().chain(decided).collect();
    let row = |(class, name): (usize, &String)| {
        let own = evaluation.confusion.of_class(class);
        let counts = evaluation.confusion.counts()[class].iter().filter(|_| is_narrow).map(u64::to_string);
        [name.clone(), own.positives().to_string(), percent(own.precision()), percent(own.recall())]
            .into_iter()
            .chain(counts)
            .collect()
    };
    grid([heading].into_iter().chain(evaluation.classes.iter().enumerate().map(row)))
}
