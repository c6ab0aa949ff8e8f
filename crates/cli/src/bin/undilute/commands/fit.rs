//! `undilute fit`.

use std::path::PathBuf;

use anyhow::Result;
use undilute::{
    BinomialLoss, Error, Family, Fit, Initial, MeasurementError, Missing, Options, Penalty, Solver,
    Start, Tune,
};
use undilute_cli::{csv, plot};
use undilute_io::Needed;

use super::design::DesignArgs;
use super::noise::{Guesses, NoiseArgs, Values, by_column};
use super::reading::ReadArgs;
use super::terms::TermArgs;
use super::{Columns, choice};
use crate::context::{Context, Input, check_outputs, print, print_json, tell_notes, write_whole};
use crate::report::{self, json::Timed};

/// Select and fit a model, corrected for measurement error if you state it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  undilute fit data.csv --response y
  undilute fit data.csv --response y --reliability 0.7 --error-free age --save model.json
  undilute fit data.csv --response y --replicate-suffixes _1,_2 --penalty none
  undilute fit data.csv --formula 'y ~ ns(age, 3) + dose * sex' --penalty none --table table.csv
  undilute fit cohort.csv --response died --time years --validate
  undilute fit visits.csv --response y --group subject --random-slope day")]
pub struct Args {
    /// Delimited text (also gzipped, or - for standard input), Excel, Parquet, Stata, SAS transport or .npy
    data: PathBuf,
    /// The column to explain
    #[arg(long, value_name = "COL", required_unless_present = "formula")]
    response: Option<String>,
    #[command(flatten)]
    outputs: OutputArgs,
    #[command(flatten)]
    columns: Columns,
    /// A column to add to the linear predictor
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// Blanks among the predictors: auto models them unless the method cannot, and then drops
    /// their rows
    #[arg(long, value_parser = choice::<Missing>(), default_value_t = Missing::Auto)]
    missing: Missing,
    /// Columns that inform on blank or noisy predictors, and have no effect of their own
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    auxiliary: Vec<String>,
    /// Keep only D predictors, by distance correlation, before fitting
    #[arg(long, value_name = "D")]
    screen: Option<usize>,
    #[command(flatten)]
    terms: TermArgs,
    #[command(flatten)]
    design: DesignArgs,
    #[command(flatten)]
    noise: NoiseArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    penalty: PenaltyArgs,
    #[command(flatten)]
    tuning: TuningArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
struct OutputArgs {
    /// Save the model, for `undilute predict`
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the table of coefficients
    #[arg(long, value_name = "FILE.csv")]
    table: Option<PathBuf>,
    /// Draw the probabilities or the path, and the effects of one standard deviation
    #[arg(long, value_name = "FILE.svg", value_parser = super::svg_path)]
    plot: Option<PathBuf>,
    /// Draw the table as a forest plot, for print
    #[arg(long, value_name = "FILE.svg", value_parser = super::svg_path)]
    forest: Option<PathBuf>,
    /// Measure held-out performance, repeating the whole fit in each of K folds (default: 10)
    #[arg(long, value_name = "K")]
    validate: Option<Option<usize>>,
    /// Leave the path out of the JSON; on wide data it is nearly all of it
    #[arg(long)]
    no_path: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
struct ModelArgs {
    /// Default: binomial for a response with two values, else gaussian
    #[arg(long, value_parser = choice::<Family>())]
    family: Option<Family>,
    /// The binomial or survival event, against all other labels (default: by its meaning, as for case and
    /// control; else the larger number or later label)
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    event: Option<String>,
    /// For a binomial response; a corrected path always uses the weighted score
    #[arg(long, value_parser = choice::<BinomialLoss>())]
    loss: Option<BinomialLoss>,
    /// Fit no intercept
    #[arg(long)]
    no_intercept: bool,
    /// The column that names each row's subject, for a mixed model
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Columns with a random slope, which are also unpenalised predictors
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    random_slope: Vec<String>,
    /// Estimate variance components by REML instead of maximum likelihood
    #[arg(long)]
    reml: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Penalty")]
struct PenaltyArgs {
    /// `none` fits every predictor, with standard errors
    #[arg(long, value_parser = choice::<Penalty>(), default_value_t)]
    penalty: Penalty,
    /// The elastic net's share of lasso; 0 is ridge (default: 0.5)
    #[arg(long, allow_negative_numbers = true)]
    alpha: Option<f64>,
    /// For scad (default: 3.7) and mcp (default: 3)
    #[arg(long, allow_negative_numbers = true)]
    concavity: Option<f64>,
    /// The adaptive lasso's exponents (default: 1)
    #[arg(long, value_name = "G,...", value_delimiter = ',', allow_negative_numbers = true)]
    gamma: Vec<f64>,
    /// Its initial fits (default: ols, or ridge where that is ill-determined)
    #[arg(long, value_name = "FIT,...", value_delimiter = ',', value_parser = choice::<Initial>())]
    initial: Vec<Initial>,
    /// Predictors that are always in the model
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    unpenalized: Vec<String>,
    /// A predictor's penalty relative to the others' 1; repeatable
    #[arg(long, value_name = "COL=F")]
    penalty_factor: Vec<Values>,
    /// Penalise coefficients in the file's units
    #[arg(long)]
    no_standardize: bool,
    /// `lars` gives the exact path of a Gaussian lasso or adaptive lasso
    #[arg(long, value_parser = choice::<Solver>(), default_value_t)]
    solver: Solver,
    /// Where each point of a corrected path starts
    #[arg(long, value_parser = choice::<Start>(), default_value_t)]
    start: Start,
    /// The largest violation of the optimality conditions, relative to lambda
    #[arg(long, value_name = "T", default_value_t = Options::default().tolerance, allow_negative_numbers = true)]
    tolerance: f64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tuning")]
struct TuningArgs {
    /// The grid of lambda; without --tune its last point is the model
    #[arg(long, value_name = "L,...", value_delimiter = ',', allow_negative_numbers = true)]
    lambda: Vec<f64>,
    /// The grid of radii of the l1 ball
    #[arg(long, value_name = "R,...", value_delimiter = ',', allow_negative_numbers = true)]
    radius: Vec<f64>,
    /// Default: posterior with measurement error, ebic with --group, else cv-1se
    #[arg(long, value_parser = choice::<Tune>())]
    tune: Option<Tune>,
    /// Refit the chosen set without the penalty (default: with ebic, and with bic under error)
    #[arg(long, conflicts_with = "no_refit")]
    refit: bool,
    /// Keep the penalised coefficients
    #[arg(long)]
    no_refit: bool,
    /// The number of folds (default: 10)
    #[arg(long, value_name = "K")]
    folds: Option<usize>,
    /// A column that names each row's fold
    #[arg(long, value_name = "COL")]
    fold_column: Option<String>,
    /// The pivot's safety factor
    #[arg(long, value_name = "C", default_value_t = Options::default().pivot_c)]
    pivot_c: f64,
    /// The pivot's significance level
    #[arg(long, value_name = "A", default_value_t = Options::default().pivot_alpha)]
    pivot_alpha: f64,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let OutputArgs { save, table, plot, forest, validate, no_path } = &self.outputs;
        let outputs = [save, table, plot, forest].map(Option::as_deref);
        let (covariance, groups) = (&self.noise.error_covariance, &self.terms.column_groups);
        check_outputs(&[Some(&self.data), covariance.as_deref(), groups.as_deref()], &outputs)?;
        let (error, guesses) = self.noise.translate()?;
        let options = self.options(error, context)?;
        if let Some(guesses) = guesses {
            if outputs.iter().any(Option::is_some) || validate.is_some() {
                let first = "a list of reliabilities".to_owned();
                let second = "--save, --table, --plot, --forest or --validate".to_owned();
                return Err(Error::Conflict { first, second }.into());
            }
            return self.compare(&guesses, options, context);
        }
        options.check()?;
        validate.map(|folds| options.check_validation(folds)).transpose()?;

        let (result, seconds) = self.input(&options)?.compute(|table, monitor| {
            let options = Options { monitor, ..options };
            let fit = undilute::fit(table, self.response(), &options)?;
            let performance = validate.map(|folds| fit.validate(table, &options, folds));
            Ok::<_, Error>((fit, performance.transpose()?))
        });
        let (fit, performance) = result?;
        tell_notes(&fit.notes);
        let contents: [fn(&Fit) -> Result<String>; 4] = [
            |fit| Ok(fit.model.to_json()?),
            |fit| Ok(csv::write(&fit.table().columns(), "")),
            plot::fit,
            plot::forest,
        ];
        for (path, contents) in outputs.into_iter().zip(contents) {
            path.map(|path| write_whole(path, &contents(&fit)?)).transpose()?;
        }
        if context.json {
            let result = report::json::fit(&fit, performance.as_ref(), !no_path);
            return print_json(&Timed { result, seconds });
        }
        print(&report::fit(&fit, performance.as_ref()))
    }

    /// A sensitivity analysis.
    fn compare(&self, guesses: &Guesses, options: Options, context: &Context) -> Result<()> {
        let Guesses { columns, values } = guesses;
        let (fits, seconds) = self.input(&options)?.compute(|table, monitor| {
            let options = Options { monitor, ..options };
            undilute::sensitivity(table, self.response(), &options, columns, values)
        });
        let fits = fits?;
        if context.json {
            let result = report::json::sensitivity(values, &fits, !self.outputs.no_path);
            return print_json(&Timed { result, seconds });
        }
        print(&report::sensitivity(values, &fits))
    }

    /// Empty if the formula names it.
    fn response(&self) -> &str {
        self.response.as_deref().unwrap_or_default()
    }

    /// Reads the file, and checks only the columns that the fit will use.
    fn input(&self, options: &Options) -> Result<Input> {
        let (options, response) = &options.resolved(self.response())?;
        let Options { group, fold_column, cluster, design_strata, error, .. } = options;
        let labels = [group, fold_column, cluster, design_strata, &error.replicates_by];
        let labels = Vec::from_iter(labels.into_iter().flatten().chain(&options.strata).cloned());
        let Options { weights, frequency, trials, offset, time, entry, .. } = options;
        let numbers = [weights, frequency, trials, offset, time, entry];
        let mut named =
            [&options.unpenalized[..], &options.random_slopes, &options.auxiliary].concat();
        let formula = options.parsed_formula()?;
        named.extend(formula.iter().flat_map(|formula| formula.columns()).map(str::to_owned));
        let mut roles = self.noise.with_readings(&named);
        let deviations = error.sd.iter().map(|pair| &pair.1);
        roles.extend(
            numbers
                .into_iter()
                .flatten()
                .chain(&labels)
                .chain(deviations)
                .chain([response])
                .cloned(),
        );
        let needed = match formula.is_some_and(|formula| !formula.has_dot()) {
            true => Needed::Only(roles),
            false => self.columns.needed(roles, |names| self.noise.with_readings(names)),
        };
        Input::read(&self.data, &self.read.options(needed, labels))
    }

    fn options(&self, error: MeasurementError, context: &Context) -> Result<Options> {
        let Self { model, penalty, tuning, .. } = self;
        let factors = by_column(
            "--penalty-factor",
            penalty.penalty_factor.iter().flat_map(|values| &values.0),
        )?;
        if let Some(value) = factors.all {
            return Err(Error::Option {
                option: "--penalty-factor",
                rule: "COL=F",
                value: value.to_string(),
            }
            .into());
        }
        let others = self.terms.options(self.design.options())?;
        Ok(Options {
            predictors: self.columns.predictors(),
            error,
            offset: self.offset.clone(),
            drop_incomplete: true,
            missing: Some(self.missing),
            auxiliary: self.auxiliary.clone(),
            family: model.family.clone(),
            event: model.event.clone(),
            loss: model.loss,
            intercept: !model.no_intercept,
            group: model.group.clone(),
            random_slopes: model.random_slope.clone(),
            reml: model.reml,
            penalty: penalty.penalty,
            alpha: penalty.alpha,
            concavity: penalty.concavity,
            gamma: penalty.gamma.clone(),
            initial: penalty.initial.clone(),
            penalty_factors: factors.named,
            unpenalized: penalty.unpenalized.clone(),
            standardize: !penalty.no_standardize,
            screen: self.screen,
            lambda: tuning.lambda.clone(),
            radius: tuning.radius.clone(),
            solver: penalty.solver,
            start: penalty.start,
            tolerance: penalty.tolerance,
            tune: tuning.tune,
            refit: (tuning.refit || tuning.no_refit).then_some(tuning.refit),
            folds: tuning.folds,
            fold_column: tuning.fold_column.clone(),
            pivot_c: tuning.pivot_c,
            pivot_alpha: tuning.pivot_alpha,
            seed: context.seed.unwrap_or(others.seed),
            ..others
        })
    }
}
