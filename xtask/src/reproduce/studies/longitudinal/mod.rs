//! Four penalties in the linear mixed model, on simulated and on real repeated measures; then a
//! binary outcome, and noisy covariates.

mod binary;
mod noisy;

use std::fmt;

use anyhow::{Context, Result};
use undilute::mesim::{Covariates, Longitudinal, Outliers, Panel, Stream, coefficients};
use undilute::{Fit, NewRows, Options, Penalty, Table};
use undilute_cli::plot::{Axis, BoxPlot, Figure};

use super::{Study, Y, sample_data, score_fit, simulated_table};
use crate::reproduce::report::table;
use crate::reproduce::results::Goal;
use crate::reproduce::runner::Simulation;
use crate::reproduce::sample::Sample;
use crate::reproduce::{Report, Runner};

pub const STUDY: Study = Study {
    name: "longitudinal",
    title: "Penalties and measurement error in mixed models",
    question: "Which penalty best recovers the fixed effects from repeated measures?",
    run,
};

const ANGLE: &str = "Angle";
const NEXT_VISIT: &str = "error at the next visit";
const NEW_SUBJECT: &str = "error for new subjects";
const VISITS: usize = 5;

struct Method {
    penalty: Penalty,
    refit: bool,
}

const METHODS: [(&str, Method); 5] = [
    ("lasso", Method { penalty: Penalty::Lasso, refit: false }),
    ("elastic net", Method { penalty: Penalty::ElasticNet, refit: false }),
    ("adaptive", Method { penalty: Penalty::Adaptive, refit: false }),
    ("SCAD", Method { penalty: Penalty::Scad, refit: false }),
    ("refitted", Method { penalty: Penalty::Lasso, refit: true }),
];

/// The columns that have a role in the model.
#[derive(Clone, Copy)]
struct Roles {
    response: &'static str,
    subject: &'static str,
    random_slope: Option<&'static str>,
}

const SIMULATED: Roles = Roles { response: Y, subject: "subject", random_slope: None };
const PBC: Roles =
    Roles { response: "log_bilirubin", subject: "patient", random_slope: Some("years") };

impl Roles {
    fn fit(self, table: &Table, method: &Method) -> Result<Fit> {
        let options = Options {
            group: Some(self.subject.to_owned()),
            random_slopes: self.random_slope.into_iter().map(str::to_owned).collect(),
            penalty: method.penalty,
            refit: Some(method.refit),
            ..Options::default()
        };
        Ok(undilute::fit(table, self.response, &options)?)
    }
}

/// Rows to fit, and two kinds of rows to predict.
struct Split {
    roles: Roles,
    training: Table<'static>,
    next_visits: Table<'static>,
    new_subjects: Table<'static>,
}

impl Split {
    /// Holds out some whole subjects, and the last visit of each other that has an earlier one.
    /// A subject's rows are together, in order of time.
    fn new(table: &Table, roles: Roles, mut is_new: impl FnMut(f64) -> bool) -> Result<Self> {
        let subjects = numbers(table, roles.subject)?;
        let (mut training, mut next_visits, mut new_subjects) = (vec![], vec![], vec![]);
        for visits in Vec::from_iter(0..table.rows()).chunk_by(|&a, &b| subjects[a] == subjects[b])
        {
            if is_new(subjects[visits[0]]) {
                new_subjects.extend(visits);
            } else {
                let (earlier, last) = visits.split_at((visits.len() - 1).max(1));
                training.extend(earlier);
                next_visits.extend(last);
            }
        }
        let [training, next_visits, new_subjects] =
            [training, next_visits, new_subjects].map(|rows| select_rows(table, &rows));
        Ok(Self {
            roles,
            training: training?,
            next_visits: next_visits?,
            new_subjects: new_subjects?,
        })
    }

    /// A method's fit, and its mean squared error on each kind of held-out row.
    fn assess(&self, method: &Method) -> Result<(Fit, [f64; 2])> {
        let fit = self.roles.fit(&self.training, method)?;
        let error = |rows: &Table| -> Result<f64> {
            let pairs = fit
                .model
                .predict(rows, NewRows::Noisy)?
                .into_iter()
                .zip(numbers(rows, self.roles.response)?);
            let total: Option<f64> =
                pairs.map(|(predicted, y)| Some((predicted? - y).powi(2))).sum();
            Ok(total.context("a row has no prediction")? / rows.rows() as f64)
        };
        let errors = [error(&self.next_visits)?, error(&self.new_subjects)?];
        Ok((fit, errors))
    }
}

fn numbers(table: &Table, name: &str) -> Result<Vec<f64>> {
    let column = table.names().iter().zip(table.columns()).find(|column| column.0 == name);
    let numbers = column.and_then(|column| column.1.numbers());
    Ok(numbers.with_context(|| format!("no numeric column '{name}'"))?.into_owned())
}

fn select_rows(table: &Table, rows: &[usize]) -> Result<Table<'static>> {
    let select = |name| {
        let values = numbers(table, name)?;
        Ok((name, Vec::from_iter(rows.iter().map(|&row| values[row])).into()))
    };
    Ok(Table::new(
        table.names().iter().map(String::as_str).map(select).collect::<Result<Vec<_>>>()?,
    )?)
}

#[derive(Clone, Copy)]
struct Design {
    name: &'static str,
    subjects: usize,
    columns: usize,
    outlier_share: f64,
    correlation: f64,
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, ρ={}", self.name, self.correlation)
    }
}

fn with_subjects(table: Table<'static>, panel: &Panel) -> Result<Table<'static>> {
    let subjects = Vec::from_iter(panel.subject.iter().map(|&subject| subject as f64));
    Ok(table.with(SIMULATED.subject, subjects)?)
}

fn draw(design: &Design, rng: &mut Stream) -> Result<(Split, Vec<f64>)> {
    let truth = coefficients(design.columns, [(0, 3.0), (1, 1.5), (4, 2.0), (9, -1.5), (14, 1.0)])?;
    let covariates = Covariates::Ar1 { correlation: design.correlation };
    let model = Longitudinal { covariates, ..Longitudinal::new(2 * design.subjects, VISITS + 1) };
    let mut panel = model.sample(&truth, rng)?;
    Outliers { share: design.outlier_share, shift: 5.0 }.inject(&mut panel.x, rng)?;
    let table = with_subjects(simulated_table(&panel.x, panel.y.clone())?, &panel)?;
    Ok((Split::new(&table, SIMULATED, |subject| subject >= design.subjects as f64)?, truth))
}

fn run(runner: Runner, report: &mut Report) -> Result<()> {
    let shapes =
        [("n ≫ p", 60, 20, 0.0), ("p > n", 20, 150, 0.0), ("p > n, outliers", 20, 150, 0.02)];
    let designs = shapes.map(|(name, subjects, columns, outlier_share)| {
        [0.1, 0.5, 0.9].map(|correlation| Design {
            name,
            subjects,
            columns,
            outlier_share,
            correlation,
        })
    });
    let results = runner.run(Simulation {
        name: "designs",
        replicates: 300,
        settings: designs.as_flattened(),
        methods: &METHODS,
        measures: [ANGLE, NEXT_VISIT, NEW_SUBJECT],
        draw,
        measure: |(split, truth), method| {
            let (fit, [next_visit, new_subject]) = split.assess(method)?;
            Ok([score_fit(&fit, truth)?.angle, next_visit, new_subject])
        },
    })?;
    report.section("Settings", SETTINGS);
    report.account_for(&results);

    report.section(
        "The Angle",
        "This is the angle between β̂ and β, in degrees. An empty model scores 90.",
    );
    let axis = Axis::linear("Angle, degrees").including([0.0]);
    let boxes =
        (0..results.settings.len()).map(|design| results.box_plots(design, ANGLE, axis.clone()));
    report.figure("angle", "Each panel has its own scale.", &Figure::new(boxes).columns(3))?;
    report.text("Its quartiles:");
    report.text(&results.table(ANGLE, |sample| sample.quantiles_text(&[0.25, 0.5, 0.75], 1)));
    report.text("The number of its values beyond the whiskers:");
    let outliers =
        |sample: &Sample| BoxPlot::of(&sample.values()).map_or(0, |it| it.outliers.len());
    report
        .text(&results.table(ANGLE, |sample| sample.noting_failures(outliers(sample).to_string())));

    report.section("Prediction", PREDICTION);
    for measure in [NEXT_VISIT, NEW_SUBJECT] {
        report.text(&format!("The mean squared {measure}:\n\n{}", results.means(measure, 2)));
    }
    bilirubin(runner, report)?;
    report.section("Which method when", ADVICE);
    report.text(&results.leaders(&results.methods, &[Goal::Least(ANGLE), Goal::Least(NEXT_VISIT)]));
    binary::run(runner, report)?;
    noisy::run(runner, report)
}

/// Real data, of which each replicate is a random split.
struct Patients(Table<'static>);

impl fmt::Display for Patients {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("pbcseq")
    }
}

fn bilirubin(runner: Runner, report: &mut Report) -> Result<()> {
    let patients = [Patients(sample_data("pbcseq.csv")?)];
    let fits = METHODS.iter().map(|method| PBC.fit(&patients[0].0, &method.1));
    let fits: Vec<Fit> = fits.collect::<Result<_>>()?;
    let results = runner.run(Simulation {
        name: "pbcseq",
        replicates: 50,
        settings: &patients,
        methods: &METHODS,
        measures: [NEXT_VISIT, NEW_SUBJECT],
        draw: |patients, rng| Split::new(&patients.0, PBC, |_| rng.uniform() < 0.25),
        measure: |split, method| Ok(split.assess(method)?.1),
    })?;
    report.section("Bilirubin in liver disease", BILIRUBIN);
    let rows = fits[0].names.iter().map(|name| {
        let cells = fits.iter().map(|fit| match fit.coefficient(name) {
            0.0 => String::new(),
            value => format!("{value:.4}"),
        });
        [name.clone()].into_iter().chain(cells).collect()
    });
    report.text(&table(["covariate"].into_iter().chain(results.methods.clone()), rows));
    report.text(SPLITS);
    report.account_for(&results);
    for measure in &results.measures {
        report.text(&format!("The mean squared {measure}:\n\n{}", results.means(measure, 3)));
    }
    Ok(())
}

const SETTINGS: &str = "\
Each subject has five visits and a random intercept, whose variance, like the noise's, is 1.
Covariates are standard normal with AR(1) correlation ρ, and half their variance lies between
subjects. Columns 1, 2, 5, 10 and 15 have effects of 3, 1.5, 2, −1.5 and 1. With n ≫ p there are
60 subjects and 20 columns; with p > n, 20 subjects and 150 columns. Outliers move 2% of the
entries of X by ±5 after the response is drawn. All these values are our choice.

The extended BIC picks λ. The lasso, the elastic net (α = 0.5), the adaptive lasso (γ = 1) and
SCAD keep their penalised coefficients. *Refitted* is the default of `undilute fit --group`: the
lasso's columns, improved by single steps and refitted without the penalty.";

const PREDICTION: &str = "\
A known subject's sixth visit is predicted with their estimated random intercept, and a new
subject's visits from the fixed effects alone. Without outliers, the true model would score a
little over 1 and 2. Held-out rows have outliers too.";

const BILIRUBIN: &str = "\
Log serum bilirubin in [`pbcseq`](../../data/README.md#pbcseqcsv) is fitted with a random
intercept and a random slope in time for each patient. A blank is a covariate that was not
selected.";

const SPLITS: &str = "\
Each replicate holds out a random quarter of the patients, and the last visit of the others. The
standard errors describe the choice of split, not the sampling of patients.";

const ADVICE: &str = "\
The lasso and the elastic net shrink every coefficient, and the elastic net tends to keep
correlated columns together. The adaptive lasso, SCAD and refitting spare the large coefficients.
None of them is built to resist outliers in X.";
