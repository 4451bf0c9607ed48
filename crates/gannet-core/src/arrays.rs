//! Training and scoring on columns that are already in memory.
//!
//! ```
//! use gannet_core::TrainOptions;
//! use gannet_core::arrays::{Dataset, Field, Matrix, fit};
//!
//! let bytes = Matrix::from_columns(vec![vec![10.0, 20.0, 900.0, 950.0]]);
//! let fields = [Field { name: "bytes".into(), categories: None }];
//! let labels = ["normal".to_owned(), "flood".to_owned()];
//! let data = Dataset::new(bytes.clone(), vec![0, 0, 1, 1]);
//! let fitted = fit(data, &fields, &labels, None, &TrainOptions::default())?;
//! assert!(fitted.detector.probabilities(&bytes)?[7] > 0.5);
//! # Ok::<(), gannet_core::Error>(())
//! ```

use foldhash::{HashMap, HashSet};
pub use gannet_learn::costly::Group;
use gannet_learn::metrics::argmax;
pub use gannet_learn::{Dataset, Matrix};
use gannet_learn::{Explainer, Learner, Model, Settings};
use gannet_url::Url;

use crate::data::{Classes, Column};
use crate::decision::Calibration;
use crate::detector::Kind;
use crate::table::typing::{categorise, number_category};
use crate::table::{Feature, TableModel, TableSchema, priced};
use crate::{DataOptions, Detector, Error, Result, Scanner, TrainOptions};

/// A column's name and kind.
#[derive(Debug, Clone)]
pub struct Field {
    /// The name by which models bind it.
    pub name: String,
    /// For a categorical column, the text that each of its codes stands for.
    pub categories: Option<Vec<String>>,
}

/// What [`fit`] gives.
#[derive(Debug)]
pub struct Fitted {
    /// The detector, as `train --holdout 0` would make it from the same columns.
    pub detector: Detector,
    /// The detector's class for each label.
    pub classes: Vec<u32>,
    /// Why the labels do not tell which classes are threats. Its probabilities are then still
    /// right, but its verdicts mean nothing.
    pub doubt: Option<String>,
}

/// Fits a table model on every row and column. `labels` names the classes of `data`, and `costs`
/// are for the `costly` learner.
pub fn fit(
    mut data: Dataset,
    fields: &[Field],
    labels: &[String],
    costs: Option<Vec<Group>>,
    options: &TrainOptions,
) -> Result<Fitted> {
    let settings = Settings::parse(&options.settings)?;
    let learner = Learner::new(options.learner_name(), options.preset, &settings)?;
    settings.finish()?;

    let names: HashSet<&str> = fields.iter().map(|field| &*field.name).collect();
    if names.len() != fields.len() || fields.len() != data.features.width() || labels.len() != data.classes {
        return Err(Error::Refused("every column and every class needs a name of its own".into()));
    }
    let label_column = options.data.label.clone().unwrap_or("label".into());
    let (classes, class_of, doubt) = name_classes(labels, &label_column, &options.data)?;
    data.labels
        .iter_mut()
        .for_each(|label| *label = class_of.get(*label as usize).copied().unwrap_or(u32::MAX));

    let columns = std::mem::take(&mut data.features).into_columns();
    let (features, columns): (Vec<_>, _) = fields.iter().zip(columns).map(settle).unzip();
    data.features = Matrix::from_columns(columns);
    data.categorical = features.iter().map(|feature| feature.categories.is_some()).collect();

    let schema = TableSchema { features, typical: data.typical_row(), label_column, classes, payload: None };
    let costs =
        if costs.is_none() && learner.name() == "costly" { Some(priced(&schema, None, &[])?) } else { costs };
    let learner = costs.into_iter().try_fold(learner, Learner::with_costs)?;
    let model = TableModel::new(schema, learner.fit(&data, options.data.seed)?);

    let importance = Explainer::new(&model.learner, &model.schema.typical).importance(&data.sample(200));
    let provenance =
        options.provenance(data.rows(), fields.iter().map(|field| field.name.clone()).zip(importance));
    let profile = model.profile(&data);
    let detector = Detector::new(Kind::Table(Box::new(model)), Calibration::default(), provenance);
    Ok(Fitted { detector: detector.with_profile(Some(profile)), classes: class_of, doubt })
}

fn name_classes(
    labels: &[String],
    column: &str,
    options: &DataOptions,
) -> Result<(Classes, Vec<u32>, Option<String>)> {
    let doubt = match Classes::new(labels, column, options, false) {
        Ok((classes, class_of)) if classes.names.len() == labels.len() => {
            return Ok((classes, class_of, None));
        }
        Ok(_) => "several labels spell one class".to_owned(),
        Err(cause) if options.positive.is_empty() && labels.len() > 1 => cause,
        Err(cause) => return Err(Error::Refused(cause)),
    };
    let mut classes = Classes::of_urls();
    (classes.names, classes.is_threat) =
        (labels.to_vec(), (0..labels.len()).map(|class| class > 0).collect());
    Ok((classes, (0..labels.len() as u32).collect(), Some(doubt)))
}

/// A category as it is known when read from a file.
fn spelling(text: &str) -> Option<String> {
    let known = text.trim().parse().map_or_else(|_| gannet_io::folded(text), number_category);
    Some(known).filter(|known| !known.is_empty() && known != "NaN")
}

fn settle((field, values): (&Field, Vec<f32>)) -> (Feature, Vec<f32>) {
    let Some(texts) = &field.categories else {
        return (Feature { name: field.name.clone(), categories: None }, values);
    };
    let mut column = Column { numbers: vec![f32::NAN; values.len()], ..Column::default() };
    let codes: Vec<_> =
        texts.iter().map(|text| spelling(text).map(|text| column.dictionary.code(&text))).collect();
    let present = (0..).zip(values).filter(|&(_, value)| value >= 0.0);
    column.texts.extend(present.filter_map(|(row, value)| Some((row, (*codes.get(value as usize)?)?))));
    categorise(field.name.clone(), column)
}

impl Detector {
    fn table(&self) -> Result<&TableModel> {
        match &self.kind {
            Kind::Table(_) if self.is_payload() => {
                Err(Error::Refused("a payload model reads files, and not columns in memory".into()))
            }
            Kind::Table(model) => Ok(model),
            _ => Err(Error::Refused("the model does not score table rows".into())),
        }
    }

    /// The columns that a table model reads, in order.
    pub fn fields(&self) -> Result<Vec<Field>> {
        let field = |Feature { name, categories }| Field { name, categories };
        Ok(self.table()?.schema.features.iter().cloned().map(field).collect())
    }

    /// The model's code for each of `texts` in a categorical column, or NaN for one that is new.
    pub fn codes(&self, column: usize, texts: &[String]) -> Result<Vec<f32>> {
        let known = self.table()?.schema.features.get(column).and_then(|feature| feature.categories.as_ref());
        let codes: HashMap<&String, u32> = known.into_iter().flatten().zip(0..).collect();
        let code = |text: &String| Some(*codes.get(&spelling(text)?)? as f32);
        Ok(texts.iter().map(|text| code(text).unwrap_or(f32::NAN)).collect())
    }

    fn learner_for(&self, features: &Matrix) -> Result<&Model> {
        let TableModel { schema, learner, .. } = self.table()?;
        let (given, needed) = (features.width(), schema.features.len());
        if given != needed {
            return Err(Error::Refused(format!("the model reads {needed} columns, and {given} were given")));
        }
        Ok(learner)
    }

    /// The learner's own probability of each class, row after row, for columns in the order of
    /// [`Self::fields`].
    pub fn probabilities(&self, features: &Matrix) -> Result<Vec<f64>> {
        Ok(self.learner_for(features)?.probabilities(features))
    }

    /// Each row's likeliest class.
    pub fn classes(&self, features: &Matrix) -> Result<Vec<usize>> {
        let learner = self.learner_for(features)?;
        let class = |margins: &[f32]| {
            if let [margin] = margins { usize::from(*margin > 0.0) } else { argmax(margins) }
        };
        Ok(learner.margins(features).chunks(learner.outputs()).map(class).collect())
    }

    /// The score that a scan gives one URL. One that is invalid is an error.
    pub fn score(&self, url: &str) -> Result<f64> {
        if let (Kind::Url(model), Ok(url)) = (&self.kind, Url::parse(url)) {
            return Ok(self.calibration.platt.probability(model.margins(&[url.target().unwrap_or(url)])[0]));
        }
        let scanner = Scanner::without_reasons(self, None)?;
        let row = scanner.urls(&[url])?.remove(0);
        row.score
            .ok_or_else(|| Error::Refused(format!("the URL is invalid: {}", row.error.unwrap_or_default())))
    }

    /// Whether [`Self::score`] does all its work on the calling thread.
    pub fn scores_in_place(&self) -> bool {
        matches!(&self.kind, Kind::Url(model) if matches!(model.learner, Model::Forest(_)))
    }
}
