//! The report of a fit: what was fitted, what was chosen and why.

use undilute::summary::{Attenuation, CorrectionSummary, Named, PosteriorSummary, RandomSummary};
use undilute::{Penalty, Summary};

use super::layout::{Page, count, interval, listing, number};

pub fn fit(fit: &Summary) -> String {
    let mut page = Page::default();
    page.line(&title(fit));
    classes(fit, &mut page);
    page.line(&method(fit));
    steps_off_the_path(fit).iter().for_each(|steps| page.line(steps));
    coefficients(fit, &mut page);
    fit.posterior.iter().for_each(|posterior| doubts(fit, posterior, &mut page));
    blanks(fit, &mut page);
    fit.correction.iter().for_each(|correction| measurement_error(fit, correction, &mut page));
    fit.random.iter().for_each(|random| variances(random, &mut page));
    uncertainty(fit, &mut page);
    page.finish()
}

pub(super) fn title(fit: &Summary) -> String {
    let event = fit.event.map_or_else(String::new, |event| format!(" = {event}"));
    let (rows, predictors) = (count(fit.rows_used, "row"), count(fit.names.len(), "predictor"));
    format!("{} of {}{event}, on {rows} and {predictors}", fit.title, fit.response)
}

pub(super) fn classes(fit: &Summary, page: &mut Page) {
    if let Some(classes) = fit.classes {
        let (events, others) =
            (count(classes.events, "row"), listing(classes.others.iter().cloned()));
        let non_events = count(classes.non_events, "row");
        page.line(&format!(
            "The event is {} ({events}), against {others} ({non_events}).",
            classes.event
        ));
    }
}

fn method(fit: &Summary) -> String {
    if let Some(posterior) = &fit.posterior {
        let chosen = fit.coefficients.entries().len().saturating_sub(posterior.forced.len());
        let (false_picks, missed) = (posterior.expected_false_picks, posterior.expected_missed);
        return format!(
            "Chose {chosen} with a probability of an effect over 0.5. Expect {false_picks:.1} false picks, and \
             {missed:.1} missed effects."
        );
    }
    let penalty = match (fit.penalty, &fit.adaptive) {
        (Penalty::None, _) => return "No penalty: every predictor is in the model.".to_owned(),
        (_, Some(adaptive)) => {
            format!("adaptive lasso ({} weights, γ = {})", adaptive.initial, adaptive.gamma)
        }
        (Penalty::Scad | Penalty::Mcp, _) => fit.penalty.to_string().to_uppercase(),
        (penalty, _) => penalty.to_string().replace('-', " "),
    };
    let place = match fit.lambda.zip(fit.radius) {
        None => String::new(),
        Some((lambda, f64::INFINITY)) => format!(" at λ = {}", number(lambda)),
        Some((0.0, radius)) => format!(" at radius {}", number(radius)),
        Some((lambda, radius)) => {
            format!(" at λ = {} and radius {}", number(lambda), number(radius))
        }
    };
    let chosen = fit.coefficients.entries().len();
    let refit = match (fit.refit && chosen > 0, &fit.correction) {
        (false, _) => "",
        (true, None) => ", then refitted without the penalty",
        (true, Some(_)) => ", then corrected for measurement error",
    };
    format!("Chose {chosen} from the {penalty} path{place} by {}{refit}.", fit.rule)
}

/// How a mixed model's columns differ from those of the point that was chosen.
fn steps_off_the_path(fit: &Summary) -> Option<String> {
    let on_path = &fit.path[fit.chosen.filter(|_| fit.random.is_some())?].coefficients;
    let step = |(verb, these, others): (&str, &Named<f64>, &Named<f64>)| {
        let only = these.entries().iter().filter(|term| others.get(term.0).is_none());
        let names = Vec::from_iter(only.map(|term| fit.label(term.0)));
        (!names.is_empty()).then(|| format!("{verb} {}", listing(names.into_iter())))
    };
    let steps = [("added", &fit.coefficients, on_path), ("dropped", on_path, &fit.coefficients)];
    let steps = Vec::from_iter(steps.into_iter().filter_map(step));
    (!steps.is_empty()).then(|| format!("Stepwise selection then {}.", steps.join("; ")))
}

/// Whether the coefficients still carry the penalty that chose them.
fn is_shrunken(fit: &Summary) -> bool {
    fit.penalty != Penalty::None && !fit.refit
}

/// A table with a row for the intercept, which is column `None`, and one for each predictor.
fn coefficients(fit: &Summary, page: &mut Page) {
    type Cell<'a> = Box<dyn Fn(Option<usize>) -> Option<String> + 'a>;
    let pick = |column: Option<usize>, intercept: f64, terms: &Named<f64>| {
        column.map_or(intercept, |column| terms.get(column).copied().unwrap_or(0.0))
    };
    let estimate = |column| pick(column, fit.intercept, &fit.coefficients);
    let bounds = |column| fit.interval(column);
    let mut cells: Vec<(&str, Cell)> = Vec::new();
    cells.push(("", Box::new(|j| Some(j.map_or_else(|| "(intercept)".into(), |j| fit.label(j))))));
    if let Some(posterior) = &fit.posterior {
        let cell = |j: usize| match posterior.forced.contains(&fit.names[j].as_str()) {
            true => Some("forced".to_owned()),
            false => posterior.inclusion.get(j).copied().map(probability),
        };
        cells.push(("probability", Box::new(move |j| cell(j?))));
    }
    if let Some(error) = &fit.correction {
        let naive =
            move |j| Some(pick(j, error.naive_intercept?, error.naive_coefficients.as_ref()?));
        cells.push((
            "reliability",
            Box::new(|j| Some(format!("{:.2}", error.reliability.get(j?)?))),
        ));
        cells.push(("naive", Box::new(move |j| naive(j).map(number))));
    }
    let heading = match fit.correction {
        Some(_) if is_shrunken(fit) => "shrunken",
        Some(_) => "corrected",
        None => "coefficient",
    };
    cells.push((heading, Box::new(move |j| Some(number(estimate(j))))));
    if let Some(inference) = &fit.inference {
        let error =
            move |j| pick(j, inference.intercept_standard_error, &inference.standard_errors);
        cells.push(("SE", Box::new(move |j| Some(number(error(j))))));
    }
    let has_intervals = fit.inference.is_some() || fit.posterior.is_some();
    if has_intervals {
        cells
            .push(("95% interval", Box::new(|j| bounds(j).map(|[low, high]| interval(low, high)))));
    }
    if let Some(name) = fit.ratio {
        let ratio = move |j: Option<usize>| {
            Some(estimate(Some(j?)).exp()).filter(|ratio| ratio.is_normal())
        };
        cells.push((name, Box::new(move |j| ratio(j).map(number))));
        if has_intervals {
            let ratios = |j: Option<usize>| {
                Some(bounds(Some(j?))?.map(f64::exp)).filter(|both| both[1].is_finite())
            };
            cells.push((
                "95% interval",
                Box::new(move |j| ratios(j).map(|[low, high]| interval(low, high))),
            ));
        }
    }
    let columns =
        [None].into_iter().chain(fit.coefficients.entries().iter().map(|term| Some(term.0)));
    let rows =
        columns.map(|column| cells.iter().map(|cell| cell.1(column).unwrap_or_default()).collect());
    page.table(cells.iter().map(|cell| cell.0), rows);
}

/// A probability to two places, which never claims certainty.
pub(super) fn probability(value: f64) -> String {
    if value > 0.99 { ">0.99".to_owned() } else { format!("{value:.2}") }
}

/// What the posterior nearly chose, and what it cannot place.
fn doubts(fit: &Summary, posterior: &PosteriorSummary, page: &mut Page) {
    const NEAR: f64 = 0.1;
    let is_near = |own: &&(usize, f64)| own.1 >= NEAR && fit.coefficients.get(own.0).is_none();
    let mut near = Vec::from_iter(posterior.inclusion.entries().iter().filter(is_near));
    near.sort_by(|a, b| b.1.total_cmp(&a.1));
    if !near.is_empty() {
        let each = near.iter().map(|own| format!("{} ({})", fit.label(own.0), probability(own.1)));
        page.line(&format!("Not selected, with their probabilities: {}", listing(each)));
    }
    for set in posterior.credible_sets.iter().filter(|set| set.columns.len() > 1) {
        let names = listing(set.columns.iter().map(|&name| name.to_owned()));
        let chance = probability(set.probability);
        page.line(&format!("At least one of {names} has an effect (probability {chance}), but the data cannot say which."));
    }
}

fn blanks(fit: &Summary, page: &mut Page) {
    if !fit.blanks.is_empty() {
        let mut blanks = fit.blanks.to_vec();
        blanks.sort_by(|a, b| b.1.total_cmp(&a.1));
        let each = blanks.iter().map(|(name, share)| match 100.0 * share {
            ..1.0 => format!("{name} (<1%)"),
            percent => format!("{name} ({percent:.0}%)"),
        });
        page.line(&format!(
            "Blanks were modelled, and are assumed to be missing at random: {}",
            listing(each)
        ));
    }
    if !fit.auxiliary.is_empty() {
        page.line(&format!(
            "Auxiliary, with no effect of their own: {}",
            listing(fit.auxiliary.iter().cloned())
        ));
    }
    if fit.external_rows > 0 {
        page.line(&format!(
            "The model of the predictors also used {} with no response.",
            count(fit.external_rows, "row")
        ));
    }
}

fn measurement_error(fit: &Summary, error: &CorrectionSummary, page: &mut Page) {
    if !error.misclassified.is_empty() {
        page.line(&format!(
            "Misclassified, at the stated rates: {}",
            listing(error.misclassified.iter().cloned())
        ));
    }
    let noisy = error.reliability.entries();
    match noisy.len() {
        0 if !error.misclassified.is_empty() => {}
        0 => page.line("Noisy: no predictor, so nothing was corrected."),
        count => page.line(&format!(
            "Noisy ({count}): {}",
            listing(noisy.iter().map(|own| fit.label(own.0)))
        )),
    }
    let repeated = || error.repeated_rows.iter().map(|own| *own.1);
    if let Some((fewest, most)) = repeated().min().zip(repeated().max()) {
        let fewest = if fewest < most { format!("{fewest} to ") } else { String::new() };
        page.line(&format!(
            "The error was estimated from {fewest}{} with repeated readings.",
            count(most, "row")
        ));
    }
    if !error.correlated_errors.is_empty() {
        let set =
            |names: &Vec<&str>| format!("({})", listing(names.iter().map(|&name| name.into())));
        let sets = listing(error.correlated_errors.iter().map(set));
        page.line(&format!(
            "Errors were taken as correlated within {sets}, and otherwise as independent."
        ));
    } else if !noisy.is_empty() {
        page.line("Errors were taken as independent.");
    }
    if let Some(share) = error.shrinkage {
        page.line(&format!(
            "Estimates are shrunk by a ridge penalty, by about {:.0}%.",
            (100.0 * share).max(1.0)
        ));
    } else if is_shrunken(fit) {
        page.line("The fit allows for the error, but the penalty shrinks it; --refit gives corrected effects.");
    }
}

fn uncertainty(fit: &Summary, page: &mut Page) {
    if fit.posterior.is_some() && !fit.coefficients.entries().is_empty() {
        page.line(
            "Estimates are posterior medians, and the credible intervals allow for the selection.",
        );
    }
    let Some(inference) = &fit.inference else {
        if fit.penalty != Penalty::None && !fit.coefficients.entries().is_empty() {
            page.line(
                "No intervals are shown, because the predictors were chosen on these same rows.",
            );
        }
        return;
    };
    if inference.sandwich {
        page.line("The standard errors are sandwich estimates.");
    }
    if fit.random.is_some() && inference.intervals.is_some() {
        page.line("The intervals are by REML, with Satterthwaite's degrees of freedom.");
    }
    if let Some(value) = fit.log_likelihood {
        let reml = fit.random.as_ref().is_some_and(|random| random.reml);
        let name = if reml { "Restricted log-likelihood" } else { "Log-likelihood" };
        page.line(&format!("{name}: {value:.3}"));
    }
    inference.attenuation.iter().for_each(|matrix| attenuation(matrix, page));
}

fn variances(random: &RandomSummary, page: &mut Page) {
    let (covariance, residual) =
        (random.variance_components.random, random.variance_components.residual);
    let groups = count(random.random_effects.entries().len(), "group");
    let method = if random.reml { "REML" } else { "maximum likelihood" };
    page.line(&format!("Random effects of {} ({groups}), by {method}:", random.group));
    let sd = |k: usize| covariance[k][k].sqrt();
    let spread = |name: &str, variance: f64| {
        vec![name.to_owned(), number(variance), number(variance.sqrt())]
    };
    let row = |(k, name): (usize, &str)| {
        let correlations = (0..k).map(|j| covariance[k][j] / (sd(k) * sd(j)));
        let shown =
            correlations.map(|r| if r.is_finite() { format!("{r:.2}") } else { "-".to_owned() });
        [spread(name, covariance[k][k]), vec![Vec::from_iter(shown).join(" ")]].concat()
    };
    let slopes = random.random_slopes;
    let names = ["(intercept)"].into_iter().chain(slopes.iter().map(String::as_str));
    let header = ["", "variance", "SD", if slopes.is_empty() { "" } else { "correlation" }];
    page.table(header, names.enumerate().map(row).chain([spread("residual", residual)]));
    if let [between] = covariance[0][..] {
        page.line(&format!("The intraclass correlation is {:.2}.", between / (between + residual)));
    }
}

fn attenuation(Attenuation { columns, matrix, .. }: &Attenuation, page: &mut Page) {
    const WIDEST: usize = 8;
    page.line("The corrected column is the moment correction. The naive one is Λ times it, where Λ is the attenuation matrix.");
    if columns.len() > WIDEST {
        return page.line("Λ is too wide to show here; --json has it.");
    }
    let cell = |&value: &f64| if value.abs() < 1e-10 { "0".to_owned() } else { number(value) };
    let row = |(&name, row): (&&str, &Vec<f64>)| {
        [name.into()].into_iter().chain(row.iter().map(cell)).collect()
    };
    page.table(["Λ"].iter().chain(columns), columns.iter().zip(*matrix).map(row));
}
