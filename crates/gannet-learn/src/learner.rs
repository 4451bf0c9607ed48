use crate::costly::{Costly, Group};
use crate::ensemble::{Stacking, Voting};
use crate::knn::Knn;
use crate::linear::{LinearBoosting, Logistic};
use crate::network::{Architecture, Supervised, TrainedBase};
use crate::preprocess::Preprocessing;
use crate::q::QLearning;
use crate::search::{Grid, Search};
use crate::svm::Svm;
use crate::trees::{Algorithm, Boosting, SharedBins};
use crate::{Dataset, Error, Model, Result, Settings};

/// A family of default settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Preset {
    /// The settings that measure best.
    #[default]
    Best,
    /// The settings of the paper that the learner comes from.
    Paper,
}

/// A learning algorithm with checked settings.
#[derive(Debug, Clone)]
pub struct Learner {
    name: String,
    method: Method,
    class_weights: ClassWeights,
    preprocessing: Preprocessing,
}

#[derive(Debug, Clone)]
enum Method {
    Boosting(Boosting),
    LinearBoosting(LinearBoosting),
    Logistic(Logistic),
    Voting(Voting),
    Stacking(Stacking),
    Supervised(Supervised),
    QLearning(QLearning),
    Costly(Box<Costly>),
    Knn(Knn),
    Svm(Svm),
    Grid(Grid),
}

#[derive(Debug, Clone)]
enum ClassWeights {
    Equal,
    /// Each class counts by the mean class's size over its own, to this power.
    Balanced(f64),
    Given(Vec<f32>),
}

/// What a learner fits: the rows, the weights that apply this time, and bins that the members of
/// an ensemble share.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub data: &'a Dataset,
    pub weights: &'a [f32],
    pub bins: &'a SharedBins,
    pub seed: u64,
}

impl Learner {
    /// The name of every learner.
    pub const NAMES: &[&str] = &[
        "depthwise",
        "leafwise",
        "oblivious",
        "gbm",
        "adaboost",
        "logitboost",
        "vote",
        "stack",
        "logistic",
        "knn",
        "svm",
        "mlp",
        "cnn",
        "lstm",
        "bilstm",
        "vgg19",
        "dqn",
        "ddqn",
        "costly",
    ];

    /// The learner called `name`. Call [`Settings::finish`] afterwards to refuse unknown keys.
    ///
    /// Settings that list choices, as in `k=1|3|5`, make it search them all by cross-validation.
    pub fn new(name: &str, preset: Preset, settings: &Settings) -> Result<Self> {
        let candidate = |(chosen, settings)| Ok((chosen, Self::single(name, preset, &settings)?));
        let mut candidates: Vec<(String, Self)> =
            settings.grid()?.into_iter().map(candidate).collect::<Result<_>>()?;
        // Choices for another learner's settings change nothing here.
        let mut seen = std::collections::BTreeSet::new();
        candidates.retain(|(_, learner)| seen.insert(format!("{learner:?}")));
        match candidates.len() {
            1 => Ok(candidates.remove(0).1),
            _ => Ok(Self::plain(name, Method::Grid(Grid::new(candidates, settings)?))),
        }
    }

    fn single(name: &str, preset: Preset, settings: &Settings) -> Result<Self> {
        let (learner, settings) = (Self::unweighted(name, preset, settings)?, &settings.within(name));
        let is_baseline = preset == Preset::Paper && matches!(name, "knn" | "svm");
        let preprocessing =
            Preprocessing::new(if is_baseline { "dedup,boxcox,standardise,pca" } else { "none" }, settings)?;
        if name == "costly" && preprocessing.changes_columns() {
            return Err(Error::Setting(
                "`costly` scales what it buys by itself; its `preprocess` takes only dedup".into(),
            ));
        }
        Ok(Self { class_weights: ClassWeights::new(settings)?, preprocessing, ..learner })
    }

    fn plain(name: &str, method: Method) -> Self {
        Self {
            name: name.to_owned(),
            method,
            class_weights: ClassWeights::Equal,
            preprocessing: Preprocessing::default(),
        }
    }

    /// A member of an ensemble, whose classes the ensemble weights.
    pub(crate) fn unweighted(name: &str, preset: Preset, settings: &Settings) -> Result<Self> {
        let settings = &settings.within(name);
        let network = |architecture| Supervised::new(architecture, preset, settings).map(Method::Supervised);
        let method = match name {
            "logitboost" if settings.choice("weak", false, &[("tree", false), ("linear", true)])? => {
                Method::LinearBoosting(LinearBoosting::new(settings)?)
            }
            _ if let Some(algorithm) = Algorithm::named(name) => {
                Method::Boosting(Boosting::new(algorithm, preset, settings)?)
            }
            "costly" => Method::Costly(Costly::new(preset, settings)?.into()),
            "logistic" => Method::Logistic(Logistic::new(settings)?),
            "knn" => Method::Knn(Knn::new(preset, settings)?),
            "svm" => Method::Svm(Svm::new(preset, settings)?),
            "vgg19" => network(Architecture::Vgg)?,
            "mlp" => network(Architecture::Mlp)?,
            "cnn" => network(Architecture::Cnn)?,
            "lstm" => network(Architecture::Lstm)?,
            "bilstm" => network(Architecture::BiLstm)?,
            "dqn" | "ddqn" => Method::QLearning(QLearning::new(name == "ddqn", preset, settings)?),
            "vote" => Method::Voting(Voting::new(preset, settings)?),
            "stack" => Method::Stacking(Stacking::new(preset, settings)?),
            _ => {
                let names = Self::NAMES.join(", ");
                return Err(Error::Setting(format!("unknown learner `{name}`; the learners are {names}")));
            }
        };
        Ok(Self::plain(name, method))
    }

    /// The learner called `name` with its best defaults, changed by `KEY=VALUE` pairs.
    pub fn with(name: &str, pairs: &[&str]) -> Result<Self> {
        let settings = Settings::parse(pairs)?;
        let learner = Self::new(name, Preset::Best, &settings)?;
        settings.finish().map(|()| learner)
    }

    /// Says what the columns cost. Those in no group are free; without this call, each costs 1.
    pub fn with_costs(self, groups: Vec<Group>) -> Result<Self> {
        self.changed("only `costly` pays for features", &|method| {
            let Method::Costly(costly) = method else { return None };
            costly.groups = Some(groups.clone());
            Some(())
        })
    }

    /// Starts `vgg19` from trained convolutions.
    pub fn with_base(self, base: TrainedBase) -> Result<Self> {
        self.changed("only `vgg19` starts from trained weights", &|method| {
            method.vgg().map(|vgg| vgg.trained = Some(base.clone()))
        })
    }

    /// Makes `vgg19` read a row as a payload's bytes, up to the first NaN, however wide the matrix is.
    pub fn on_bytes(self) -> Result<Self> {
        if self.preprocessing.changes_columns() {
            return Err(Error::Setting("`preprocess` takes only dedup for payload images".into()));
        }
        self.changed("only `vgg19` reads bytes", &|method| method.vgg().map(|vgg| vgg.reads_bytes = true))
    }

    /// Applies `change`, to every candidate of a grid too. It returns `None` for a method that it does not fit.
    fn changed(mut self, refusal: &str, change: &dyn Fn(&mut Method) -> Option<()>) -> Result<Self> {
        let outcome = match &mut self.method {
            Method::Grid(grid) => grid.learners_mut().try_for_each(|learner| change(&mut learner.method)),
            method => change(method),
        };
        outcome
            .ok_or_else(|| Error::Setting(format!("{refusal}, and `{}` does not", self.name)))
            .map(|()| self)
    }

    /// Searches its grid of settings, if it has one. [`Self::fit`] does this by itself.
    pub fn search(&self, data: &Dataset, seed: u64) -> Result<Option<Search>> {
        data.check(&data.weights)?;
        if let Method::Grid(grid) = &self.method { grid.search(data, seed).map(Some) } else { Ok(None) }
    }

    /// The learner's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Fits a model.
    pub fn fit(&self, data: &Dataset, seed: u64) -> Result<Model> {
        data.check(&data.weights)?;
        self.preprocessing.fit(data, |data| {
            let weighted = self.class_weights.apply(data)?;
            let weights = weighted.as_ref().unwrap_or(&data.weights);
            // Work that starts inside the pool hands over to other threads far more cheaply.
            rayon::scope(|_| self.fit_task(Task { data, weights, bins: &SharedBins::default(), seed }))
        })
    }

    pub(crate) fn fit_task(&self, task: Task) -> Result<Model> {
        task.data.check(task.weights)?;
        Ok(match &self.method {
            Method::Boosting(boosting) => Model::Forest(boosting.fit(task)),
            Method::LinearBoosting(boosting) => Model::Linear(boosting.fit(task)),
            Method::Logistic(logistic) => Model::Linear(logistic.fit(task.data, task.weights)),
            Method::Supervised(network) => Model::Network(network.fit(task)?),
            Method::QLearning(agent) => Model::Network(agent.fit(task)?),
            Method::Knn(knn) => Model::Neighbours(knn.fit(task)),
            Method::Svm(svm) => Model::Machines(svm.fit(task)?),
            Method::Grid(grid) => grid.search(task.data, task.seed)?.best.fit(task.data, task.seed)?,
            Method::Costly(costly) => Model::Buyer(costly.fit(task)?),
            Method::Voting(voting) => Model::Vote(voting.fit(task)?),
            Method::Stacking(stacking) => Model::Stack(stacking.fit(task)?),
        })
    }
}

impl Method {
    fn vgg(&mut self) -> Option<&mut crate::network::Vgg> {
        if let Self::Supervised(network) = self { network.vgg.as_mut() } else { None }
    }
}

impl ClassWeights {
    fn new(settings: &Settings) -> Result<Self> {
        match settings.text("class_weights") {
            None | Some("equal") => Ok(Self::Equal),
            Some("balanced") => Ok(Self::Balanced(1.0)),
Some("root") => Ok(Self::Balanced(0.5)),
            Some(text) => positive_numbers(text).map(Self::Given).ok_or_else(|| {
                Error::Setting(format!(
                    "`class_weights={text}`: give equal, balanced, root, or one positive number a class, as in 1,5"
                ))
            }),
        }
    }

    fn apply(&self, data: &Dataset) -> Result<Option<Vec<f32>>> {
        let factors = match self {
            Self::Equal => return Ok(None),
            Self::Given(factors) if factors.len() == data.classes => factors.clone(),
            Self::Given(factors) => {
                let (given, classes) = (factors.len(), data.classes);
                return Err(Error::Setting(format!(
                    "class_weights has {given} numbers for {classes} classes"
                )));
            }
            &Self::Balanced(power) => {
                let totals = data.class_totals(&data.weights);
                let mean = totals.iter().sum::<f64>() / totals.len() as f64;
                totals
                    .iter()
                    .map(|&total| if total > 0.0 { (mean / total).powf(power) as f32 } else { 0.0 })
                    .collect()
            }
        };
        let weigh = |(&label, weight): (&u32, &f32)| weight * factors[label as usize];
        Ok(Some(data.labels.iter().zip(&data.weights).map(weigh).collect()))
    }
}

pub(crate) fn positive_numbers(list: &str) -> Option<Vec<f32>> {
    list.split(',').map(|item| item.trim().parse().ok().filter(|n: &f32| n.is_finite() && *n > 0.0)).collect()
}
