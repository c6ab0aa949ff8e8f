//! The report of a fit: what was fitted, what was chosen and why.

use undilute::summary::{Attenuation, CorrectionSummary, Named, RandomSummary};
use undilute::{Fit, Note, Outcome, Penalty, Performance, Posterior, Summary};
use undilute_cli::numbers::{number, probability, step};

use super::coefficients::{coefficients, joint_tests};
use super::layout::{Page, count, listing};

pub fn fit(whole: &Fit, performance: Option<&Performance>) -> String {
    let (fit, outcome) = (&whole.summary(), whole.model.outcome());
    let mut page = Page::default();
    page.line(&title(whole));
    classes(whole, &mut page);
    design(fit, outcome, &mut page);
    page.line(&method(whole, fit));
    steps_off_the_path(fit).iter().for_each(|steps| page.line(steps));
    let heading = match fit.correction {
        Some(_) if is_shrunken(fit) => "shrunken",
        Some(_) => "corrected",
        None => "coefficient",
    };
    coefficients(&whole.table(), heading, &mut page);
    joint_tests(fit, &mut page);
    whole.posterior.iter().for_each(|posterior| doubts(whole, posterior, &mut page));
    blanks(fit, &mut page);
    fit.correction.iter().for_each(|correction| measurement_error(fit, correction, &mut page));
    fit.random.iter().for_each(|random| variances(fit, random, &mut page));
    uncertainty(fit, &mut page);
    if let Some(concordance) = fit.survival.and_then(|own| own.concordance) {
        page.line(&format!("Concordance on the rows that were fitted: {concordance:.3}"));
    }
    performance.iter().for_each(|performance| validation(performance, &mut page));
    page.finish()
}

pub(super) fn title(fit: &Fit) -> String {
    let response = match fit.model.event().filter(|_| fit.model.outcome().trials.is_none()) {
        Some(event) => format!("{} = {event}", fit.response),
        None => fit.response.clone(),
    };
    // After a screen, the names include those that only a fold kept.
    let kept =
        |note: &Note| if let Note::Screened { kept, .. } = note { Some(*kept) } else { None };
    let predictors = fit.notes.iter().find_map(kept).unwrap_or(fit.names.len());
    let (rows, predictors) = (count(fit.rows_used, "row"), count(predictors, "predictor"));
    format!("{} of {response}, on {rows} and {predictors}", fit.summary().title)
}

pub(super) fn classes(fit: &Fit, page: &mut Page) {
    let Some(classes) = &fit.classes else { return };
    let unit = if fit.observations.is_some() { "observation" } else { "row" };
    let (events, non_events) = (count(classes.events, unit), count(classes.non_events, unit));
    let (event, others) = (&classes.event, listing(classes.others.iter().cloned()));
    page.line(&match fit.survival {
        Some(_) if classes.non_events == 0 => {
            format!("The event is {event} ({events}), and none is censored.")
        }
        Some(_) => {
            format!("The event is {event} ({events}), and {others} ({non_events}) is censored.")
        }
        None if fit.model.outcome().trials.is_some() => {
            format!("There are {} successes and {} failures.", classes.events, classes.non_events)
        }
        None => format!("The event is {event} ({events}), against {others} ({non_events})."),
    });
}

/// How the rows arose, beyond being independent observations.
fn design(fit: &Summary, outcome: &Outcome, page: &mut Page) {
    if let Some(observations) = fit.observations.filter(|_| fit.classes.is_none()) {
        page.line(&format!("The rows stand for {} observations.", step(observations)));
    }
    if let Some((survival, time)) = fit.survival.zip(outcome.time.as_ref()) {
        let entry = outcome.entry.as_ref().map(|entry| format!(", with entry at '{entry}'"));
        let strata = match &outcome.strata[..] {
            [] => String::new(),
            names => format!(", within strata of {}", names.join(" and ")),
        };
        let ties = survival.ties.to_string();
        page.line(&format!(
            "The time is '{time}'{}{strata}. Ties are by {}{}'s method.",
            entry.unwrap_or_default(),
            ties[..1].to_uppercase(),
            &ties[1..]
        ));
    }
    if let Some(survey) = fit.survey {
        let strata = match survey.design_strata {
            ..2 => String::new(),
            strata => format!(" in {strata} strata"),
        };
        page.line(&format!(
            "The design has {}{strata}, and an effective sample size of {:.0}.",
            count(survey.clusters, "sampling unit"),
            survey.effective_rows
        ));
    }
}

fn validation(performance: &Performance, page: &mut Page) {
    page.line(&format!(
        "Cross-validated on {}, with the whole fit repeated in each of {} folds:",
        count(performance.rows, "row"),
        performance.folds.unwrap_or_default()
    ));
    let rows = performance.measures().map(|(name, value)| vec![name.to_owned(), number(value)]);
    page.table(["", "held out"], rows);
}

/// A factor, a spline or a group of columns counts once.
fn method(whole: &Fit, fit: &Summary) -> String {
    let forced = whole.posterior.as_ref().map_or(&[][..], |own| &own.forced);
    let columns = fit.coefficients.entries().iter().map(|term| term.0);
    let chosen = whole.count_terms(&Vec::from_iter(columns.filter(|j| !forced.contains(j))));
    if let Some(posterior) = &fit.posterior {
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

/// What the posterior nearly chose, and what it cannot place.
fn doubts(fit: &Fit, posterior: &Posterior, page: &mut Page) {
    const NEAR: f64 = 0.1;
    let is_near = |own: &&(usize, f64)| own.1 >= NEAR && fit.coefficients.get(own.0) == 0.0;
    let near = posterior.inclusion.iter().filter(is_near);
    let mut near = Vec::from_iter(near.map(|own| (fit.term_of(own.0), own.1)));
    near.dedup_by(|a, b| a.0 == b.0);
    near.sort_by(|a, b| b.1.total_cmp(&a.1));
    if !near.is_empty() {
        let each = near.iter().map(|own| format!("{} ({})", own.0, probability(own.1)));
        page.line(&format!("Not selected, with their probabilities: {}", listing(each)));
    }
    for set in posterior.credible_sets.iter().filter(|set| fit.count_terms(&set.columns) > 1) {
        let mut names = Vec::from_iter(set.columns.iter().map(|&column| fit.term_of(column)));
        names.dedup();
        let (names, chance) = (listing(names.into_iter()), probability(set.probability));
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
    if let Some(survey) = fit.survey {
        let freedom = survey.clusters - survey.design_strata;
        page.line(&format!(
            "The standard errors are design-based, on {freedom} degrees of freedom."
        ));
    } else if inference.sandwich {
        page.line("The standard errors are sandwich estimates.");
    }
    if fit.random.is_some() && inference.intervals.is_some() {
        let is_exact = fit.correction.is_none() && fit.blanks.is_empty();
        page.line(
            match fit.family == "gaussian"
                && is_exact
                && fit.auxiliary.is_empty()
                && fit.observations.is_none()
            {
                true => "The intervals are by REML, with Satterthwaite's degrees of freedom.",
                false => "The intervals are Wald's, with between-within degrees of freedom.",
            },
        );
    }
    if let Some(value) = fit.log_likelihood {
        let reml = fit.random.as_ref().is_some_and(|random| random.reml);
        let name = match fit.survival {
            Some(_) => "Partial log-likelihood",
            None if reml => "Restricted log-likelihood",
            None => "Log-likelihood",
        };
        page.line(&format!("{name}: {value:.3}"));
    }
    inference.attenuation.iter().for_each(|matrix| attenuation(matrix, page));
}

fn variances(fit: &Summary, random: &RandomSummary, page: &mut Page) {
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
    let is_linear = fit.ratio.is_none();
    let noise = residual
        .is_finite()
        .then(|| spread(if is_linear { "residual" } else { "dispersion" }, residual));
    page.table(header, names.enumerate().map(row).chain(noise));
    if let Some(ratio) = fit.ratio {
        page.line(&format!("Each {ratio} compares rows with the same random effects."));
    } else if let [between] = covariance[0][..]
        && residual.is_finite()
    {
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
