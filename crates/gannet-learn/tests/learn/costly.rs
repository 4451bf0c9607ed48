//! Policies that pay for features, on a problem whose best policy is known.

use gannet_learn::costly::{Buyer, Group};
use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Learner, Matrix, Preset, Settings};

/// Column 0 says which of columns 1 and 2 holds the class; the other is a coin, as is column 3.
/// Column 4 is the class itself, at a price.
fn signposts(rows: usize, seed: u64) -> Dataset {
    let coin = |row: usize, stream: u64| f32::from(uniform(seed * 10 + stream, row as u64) < 0.5);
    let row = |row: usize| {
        let (sign, class, other) = (coin(row, 0), coin(row, 1), coin(row, 2));
        let [first, second] = if sign == 0.0 { [class, other] } else { [other, class] };
        [sign, first, second, coin(row, 3), class]
    };
    let values: Vec<[f32; 5]> = (0..rows).map(row).collect();
    Dataset::new(
        Matrix::from_rows(values.as_flattened(), 5),
        values.iter().map(|row| row[4] as u32).collect(),
    )
}

fn groups(costs: [f32; 5]) -> Vec<Group> {
    costs
        .iter()
        .zip(0..)
        .map(|(&cost, column)| Group { name: format!("c{column}"), cost, columns: vec![column] })
        .collect()
}

const COSTS: [f32; 5] = [1.0, 2.0, 2.0, 1.0, 9.0];
const NETWORK: &str = "policy=network hidden=32,32 updates=2500 pretraining=200 batch=128 environments=32";
const TREES: &str = "policy=trees trees=60 leafwise.rate=0.3 updates=2500 batch=128 environments=48";

fn fit(settings: &str, preset: Preset, costs: [f32; 5]) -> gannet_learn::Result<Buyer> {
    let settings = Settings::parse(settings.split(' '))?;
    let learner = Learner::new("costly", preset, &settings)?.with_costs(groups(costs))?;
    Ok(learner.fit(&signposts(3000, 1), 0)?.buyer().unwrap().clone())
}

/// The accuracy, the mean cost and the highest cost on new rows.
fn outcome(buyer: &Buyer, price: f32) -> (f32, f32, f32) {
    let test = signposts(400, 2);
    let shopping = buyer.shop_through(&test.features, price);
    let right = (0..400).filter(|&row| shopping.class(row) == test.labels[row] as usize).count();
    let costs = (0..400).map(|row| shopping.cost(row));
    (right as f32 / 400.0, costs.clone().sum::<f32>() / 400.0, costs.fold(0.0, f32::max))
}

/// Reading the sign and then the column that it names costs 3 and is never wrong. Every other way
/// to be sure costs more, and at this price every cheaper way loses more to errors than it saves.
#[test]
fn the_agent_finds_the_best_policy() {
    let test = signposts(200, 2);
    for (form, extra, preset) in [
        (NETWORK, "rate=0.003", Preset::Paper),
        (NETWORK, "dueling=max", Preset::Best),
        (NETWORK, "strong=leafwise trees=10", Preset::Best),
        (TREES, "dueling=mean", Preset::Best),
    ] {
        let buyer = fit(&format!("{form} {extra} lambda=0.07"), preset, COSTS).unwrap();
        let shopping = buyer.shop_through(&test.features, buyer.price());
        for row in 0..test.rows() {
            let named = 1 + test.features.row(row)[0] as usize;
            assert_eq!(shopping.bought(row).collect::<Vec<_>>(), [0, named], "{form} {extra}");
            assert_eq!(shopping.class(row), test.labels[row] as usize, "{form} {extra}");
        }
    }
}

#[test]
fn one_agent_over_trees_serves_every_price() {
    let buyer = fit(TREES, Preset::Best, COSTS).unwrap();
    assert_eq!(outcome(&buyer, 0.05), (1.0, 3.0, 3.0));
    assert_eq!(outcome(&buyer, 0.45).1, 0.0);
}

#[test]
fn the_rivals_cannot_follow_the_sign() {
    for policy in ["cascade", "subset"] {
        let buyer =
            fit(&format!("policy={policy} trees=60 rate=0.3 lambda=0.02"), Preset::Best, COSTS).unwrap();
        let (accuracy, cost, _) = outcome(&buyer, buyer.price());
        assert!(accuracy == 1.0 && cost > 3.0 && cost <= 9.0, "{policy}: {accuracy} at {cost}");
    }
}

#[test]
fn the_strong_classifier_is_asked_where_the_network_cannot_cope() {
    // One unit cannot learn the signposts, and the class itself is not to be had.
    let settings = format!("{NETWORK} hidden=1 strong=leafwise trees=30 leafwise.rate=0.3 lambda=0.001");
    let buyer = fit(&settings, Preset::Best, [1.0, 2.0, 2.0, 1.0, f32::INFINITY]).unwrap();
    assert_eq!(outcome(&buyer, buyer.price()), (1.0, 6.0, 6.0));
}

#[test]
fn budgets_and_caps_are_kept() {
    for form in [NETWORK, TREES, "policy=cascade trees=30", "policy=subset trees=30"] {
        for limit in ["cap=2.5", "budget=2.5"] {
            // With the sign free, 2 buys certainty.
            let buyer = fit(&format!("{form} {limit}"), Preset::Best, [0.0, 2.0, 2.0, 1.0, 9.0]).unwrap();
            let (accuracy, mean, most) = outcome(&buyer, buyer.price());
            let least = if form.contains("updates") { 1.0 } else { 0.7 };
            assert!(accuracy >= least && mean <= 2.5, "{form} {limit}: {accuracy} at {mean}");
            assert!(limit.starts_with("budget") || most <= 2.5, "{form} {limit}: {most}");
        }
    }
}

#[test]
fn only_what_is_bought_is_read() {
    let (buyer, test) = (fit(TREES, Preset::Best, COSTS).unwrap(), signposts(100, 2));
    let mut known = Matrix::from_columns(vec![vec![1e9; 100]; 5]);
    let (mut shopping, mut asked) = (buyer.shop(&known, 0.05), 0);
    (0..5).for_each(|group| shopping.withhold(0, group));
    while let wants = shopping.step(&known)
        && !wants.is_empty()
    {
        asked += wants.len();
        wants
            .iter()
            .for_each(|want| known.set(want.row, want.group, test.features.row(want.row)[want.group]));
    }
    assert_eq!((asked, shopping.cost(0)), (2 * 99, 0.0));
    assert_eq!(shopping.margins()[1..], buyer.shop_through(&test.features, 0.05).margins()[1..]);

    // Purchases that find nothing leave the verdict of a row that bought nothing.
    let nothing = buyer.shop_through(&Matrix::from_columns(vec![vec![f32::NAN]; 5]), 0.05);
    assert!(nothing.cost(0) > 0.0 && nothing.margins()[0] == shopping.margins()[0]);
}

#[test]
fn impossible_terms_are_refused_by_name() {
    for (settings, costs, cause) in [
        ("budget=0.5", COSTS, "`budget=0.5` is impossible"),
        ("cap=0.5", COSTS, "`cap=0.5` is impossible"),
        ("budget=16", COSTS, "more than 15"),
        ("budget=4 cap=3", COSTS, "more than 3"),
        ("budget=-1", COSTS, "`budget=-1`"),
        ("budget=2 lambda=0.1", COSTS, "not both"),
        ("lambda=0.1", [1.0, -2.0, 1.0, 1.0, 1.0], "`c1` costs -2"),
        ("lambda=0.1", [0.0; 5], "nothing to buy"),
    ] {
        let refusal = fit(settings, Preset::Best, costs).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{settings}: {refusal}");
    }
}

#[test]
fn with_few_groups_the_commonest_purchases_get_boosters_of_their_own() {
    let buyer =
        fit(&format!("{TREES} lambda=0.05"), Preset::Best, [0.0, 2.0, 2.0, 1.0, f32::INFINITY]).unwrap();
    // The judge, and one for each of the two columns that the free sign can name.
    assert_eq!((buyer.forests().len(), outcome(&buyer, 0.05)), (3, (1.0, 2.0, 2.0)));
}
