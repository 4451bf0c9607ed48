//! Raw URLs as a plain table of lexical features, for experiments that compare learners.

use gannet_learn::Dataset;

use super::recipe::{POPULARITY_MASK, dataset};
use super::{builtin_lexicon, corpus, feature_names};
use crate::data::Frame;
use crate::table::{Feature, TableSchema};
use crate::{Progress, Result};

pub(crate) fn lexical_table(
    frame: &Frame,
    seed: u64,
    progress: &dyn Progress,
) -> Result<(TableSchema, Dataset)> {
    let lexicon = builtin_lexicon()?;
    let examples = corpus::examples(frame, &lexicon, progress)?;
    progress.note(&format!("using the lexical features of {} raw URLs", examples.len()));
    let data = dataset(&examples.iter().collect::<Vec<_>>(), &lexicon, |_| None, POPULARITY_MASK, seed);
    let features = feature_names(false).into_iter().map(|name| Feature { name, categories: None }).collect();
    Ok((
        TableSchema {
            features,
            typical: data.typical_row(),
            label_column: frame.label_column.clone(),
            classes: frame.classes.clone(),
            payload: None,
        },
        data,
    ))
}
