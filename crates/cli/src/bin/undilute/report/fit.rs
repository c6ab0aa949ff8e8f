//! The report of a fit: what was fitted, what was chosen and why.

use undilute::{Coefficients, Correction, Dilution, Family, Fit, Penalty, RandomPart, Tune};

use super::layout::{Page, count, interval, listing, number};

pub fn fit(fit: &Fit) -> String {
    let mut page = Page::default();
    page.line(&title(fit));
    page.line(&method(fit));
    steps_off_the_path(fit).iter().for_each(|steps| page.line(steps));
    coefficients(fit, &mut page);
    if let Some(correction) = &fit.correction {
        measurement_error(fit, correction, &mut page);
    }
    fit.random.iter().for_each(|random| variances(random, &mut page));
    match &fit.inference {
        Some(inference) => {
            if inference.sandwich {
                page.line("The standard errors are sandwich estimates.");
            }
            if fit.random.is_some() && inference.margins.is_some() {
                page.line("The intervals are by REML, with Satterthwaite's degrees of freedom.");
            }
            if let Some(value) = inference.log_likelihood {
                let reml = fit.random.as_ref().is_some_and(|random| random.reml);
                let name = if reml { "Restricted log-likelihood" } else { "Log-likelihood" };
                page.line(&format!("{name}: {value:.3}"));
            }
            inference.dilution.iter().for_each(|dilution| attenuation(fit, dilution, &mut page));
        }
        None if fit.coefficients.terms.is_empty() || fit.penalty == Penalty::None => {}
        None => page
            .line("No intervals are shown, because the predictors were chosen on these same rows."),
    }
    page.finish()
}

pub(super) fn title(fit: &Fit) -> String {
    let kind = match fit.model.family() {
        Family::Gaussian if fit.random.is_some() => "Linear mixed",
        Family::Gaussian => "Linear",
        Family::Binomial => "Logistic",
        Family::Poisson => "Poisson",
        Family::Gamma => "Gamma",
        Family::Custom(loss) => loss.name(),
    };
    let event = fit.model.event().map_or_else(String::new, |event| format!(" = {event}"));
    let (rows, predictors) = (count(fit.rows_used, "row"), count(fit.names.len(), "predictor"));
    format!("{kind} regression of {}{event}, on {rows} and {predictors}", fit.model.response())
}

fn method(fit: &Fit) -> String {
    let penalty = match (fit.penalty, &fit.adaptive) {
        (Penalty::None, _) => return "No penalty: every predictor is in the model.".to_owned(),
        (_, Some(adaptive)) => {
            format!("adaptive lasso ({} weights, γ = {})", adaptive.initial, adaptive.gamma)
        }
        (Penalty::Scad | Penalty::Mcp, _) => fit.penalty.to_string().to_uppercase(),
        (penalty, _) => penalty.to_string().replace('-', " "),
    };
    let rule = match fit.tune {
        Tune::CvMin => "the least cross-validated error",
        Tune::Cv1se => "cross-validation with the one-standard-error rule",
        Tune::Bic => "BIC",
        Tune::Ebic => "the extended BIC",
        Tune::Elbow => "the elbow",
        Tune::Pivot => "the pivot",
        Tune::None => "the last point of the grid",
    };
    let mut level = Vec::new();
    if let Some(at) = fit.level() {
        level.extend(
            (at.lambda > 0.0 || at.radius.is_infinite())
                .then(|| format!(" λ = {}", number(at.lambda))),
        );
        level.extend(at.radius.is_finite().then(|| format!(" radius {}", number(at.radius))));
    }
    let place = if level.is_empty() { String::new() } else { format!(" at{}", level.join(" and")) };
    let refit = match (fit.refitted && !fit.coefficients.terms.is_empty(), &fit.correction) {
        (false, _) => "",
        (true, None) => ", then refitted without the penalty",
        (true, Some(_)) => ", then corrected for measurement error",
    };
    format!(
        "Chose {} from the {penalty} path{place} by {rule}{refit}.",
        fit.coefficients.terms.len()
    )
}

/// How a mixed model's columns differ from those of the point that was chosen.
fn steps_off_the_path(fit: &Fit) -> Option<String> {
    let on_path = &fit.path[fit.chosen.filter(|_| fit.random.is_some())?].coefficients;
    let step = |(verb, these, others): (&str, &Coefficients, &Coefficients)| {
        let only = these.terms.iter().filter(|term| others.get(term.0) == 0.0);
        let names = Vec::from_iter(only.map(|term| fit.names[term.0].clone()));
        (!names.is_empty()).then(|| format!("{verb} {}", listing(names.into_iter())))
    };
    let steps = [("added", &fit.coefficients, on_path), ("dropped", on_path, &fit.coefficients)];
    let steps = Vec::from_iter(steps.into_iter().filter_map(step));
    (!steps.is_empty()).then(|| format!("Single steps off the path then {}.", steps.join("; ")))
}

/// The coefficient of a column, or the intercept.
fn value(coefficients: &Coefficients, column: Option<usize>) -> f64 {
    column.map_or(coefficients.intercept, |column| coefficients.get(column))
}

fn coefficients(fit: &Fit, page: &mut Page) {
    type Cell<'a> = Box<dyn Fn(Option<usize>) -> Option<String> + 'a>;
    let estimate = |column| value(&fit.coefficients, column);
    let bounds = |column| {
        let reach = value(fit.margins()?, column);
        Some([estimate(column) - reach, estimate(column) + reach])
    };
    let mut cells: Vec<(&str, Cell)> = Vec::new();
    cells.push((
        "",
        Box::new(|column| Some(column.map_or("(intercept)", |j| &fit.names[j]).to_owned())),
    ));
    if let Some(correction) = &fit.correction {
        let share = |column: usize| correction.reliability.iter().find(|share| share.0 == column);
        cells.push((
            "reliability",
            Box::new(move |column| Some(format!("{:.2}", share(column?)?.1))),
        ));
        cells.push((
            "naive",
            Box::new(|column| Some(number(value(correction.naive.as_ref()?, column)))),
        ));
    }
    let heading = if fit.correction.is_some() { "corrected" } else { "coefficient" };
    cells.push((heading, Box::new(move |column| Some(number(estimate(column))))));
    if let Some(inference) = &fit.inference {
        cells.push((
            "SE",
            Box::new(|column| Some(number(value(&inference.standard_errors, column)))),
        ));
        cells.push((
            "95% interval",
            Box::new(|column| bounds(column).map(|[low, high]| interval(low, high))),
        ));
    }
    let ratio = match fit.model.family() {
        Family::Binomial => Some("odds ratio"),
        Family::Poisson => Some("rate ratio"),
        Family::Gamma => Some("mean ratio"),
        _ => None,
    };
    if let Some(ratio) = ratio {
        cells.push((
            ratio,
            Box::new(|j| {
                Some(estimate(Some(j?)).exp()).filter(|ratio| ratio.is_normal()).map(number)
            }),
        ));
        if fit.inference.is_some() {
            let ratios = |j: Option<usize>| {
                Some(bounds(Some(j?))?.map(f64::exp)).filter(|both| both[1].is_finite())
            };
            cells.push((
                "95% interval",
                Box::new(move |j| ratios(j).map(|[low, high]| interval(low, high))),
            ));
        }
    }
    let columns = [None].into_iter().chain(fit.coefficients.terms.iter().map(|term| Some(term.0)));
    let rows =
        columns.map(|column| cells.iter().map(|cell| cell.1(column).unwrap_or_default()).collect());
    page.table(cells.iter().map(|cell| cell.0), rows);
}

fn measurement_error(fit: &Fit, correction: &Correction, page: &mut Page) {
    let name = |&column: &usize| fit.names[column].clone();
    if !correction.runners_up.is_empty() {
        let near =
            |(column, share): &(usize, f64)| format!("{} ({:.0}%)", name(column), 100.0 * share);
        page.line(&format!(
            "Nearest left out (share of the score needed): {}",
            listing(correction.runners_up.iter().map(near))
        ));
    }
    match correction.reliability.len() {
        0 => page.line("Noisy: no predictor, so nothing was corrected."),
        noisy => page.line(&format!(
            "Noisy ({noisy}): {}",
            listing(correction.reliability.iter().map(|noisy| name(&noisy.0)))
        )),
    }
    let correlated: usize = correction.correlated.iter().map(Vec::len).sum();
    if correlated > 0 {
        let sets = listing(
            correction.correlated.iter().map(|set| format!("({})", listing(set.iter().map(name)))),
        );
        page.line(&format!(
            "Errors were taken as correlated within {sets}, and otherwise as independent."
        ));
    } else if !correction.reliability.is_empty() {
        page.line("Errors were taken as independent.");
    }
    if let Some(ridge) = correction.ridge {
        page.line(&format!(
            "Both columns have the same ridge, of {} against the summed score.",
            number(ridge)
        ));
    }
}

fn variances(random: &RandomPart, page: &mut Page) {
    let (summary, method) =
        (&random.summary, if random.reml { "REML" } else { "maximum likelihood" });
    page.line(&format!(
        "Random effects of {} ({}), by {method}:",
        random.group,
        count(random.subjects.len(), "group")
    ));
    let sd = |k: usize| summary.covariance[k][k].sqrt();
    let spread = |name: &str, variance: f64| {
        vec![name.to_owned(), number(variance), number(variance.sqrt())]
    };
    let row = |(k, name): (usize, &str)| {
        let correlations = (0..k).map(|j| summary.covariance[k][j] / (sd(k) * sd(j)));
        let shown =
            correlations.map(|r| if r.is_finite() { format!("{r:.2}") } else { "-".to_owned() });
        [spread(name, summary.covariance[k][k]), vec![Vec::from_iter(shown).join(" ")]].concat()
    };
    let names = ["(intercept)"].into_iter().chain(random.slopes.iter().map(String::as_str));
    let header = ["", "variance", "SD", if random.slopes.is_empty() { "" } else { "correlation" }];
    page.table(
        header,
        names.enumerate().map(row).chain([spread("residual", summary.residual_variance)]),
    );
    if let [between] = summary.covariance[0][..] {
        let share = between / (between + summary.residual_variance);
        page.line(&format!("The intraclass correlation is {share:.2}."));
    }
}

fn attenuation(fit: &Fit, dilution: &Dilution, page: &mut Page) {
    const WIDEST: usize = 8;
    page.line("The corrected column is the moment correction. The naive one is Λ times it, where Λ is the attenuation matrix.");
    if dilution.columns.len() > WIDEST {
        return page.line("Λ is too wide to show here; --json has it.");
    }
    let names = || dilution.columns.iter().map(|&column| fit.names[column].clone());
    let cell = |&value: &f64| if value.abs() < 1e-10 { "0".to_owned() } else { number(value) };
    let row =
        |(name, row): (String, &Vec<f64>)| [name].into_iter().chain(row.iter().map(cell)).collect();
    page.table(
        ["Λ".to_owned()].into_iter().chain(names()),
        names().zip(&dilution.attenuation).map(row),
    );
}
