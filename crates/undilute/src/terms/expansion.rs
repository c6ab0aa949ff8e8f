//! A formula's terms among the variables of a table.

use std::collections::{HashMap, HashSet};

use formula::{Coding, Formula, Function};

use super::{Predictor, Transform, Variable, Variables};
use crate::error::{Error, Result};
use crate::spec::{MeasurementError, Options};
use crate::table::Column;

/// One function of one variable, such as `log(dose)`.
pub(crate) struct Source {
    pub base: Variable,
    pub function: Function,
    pub label: String,
    /// Whether it has error, or is misclassified.
    pub is_noisy: bool,
    /// Whether it is a column or a factor that can be modelled alone, unlike `x` beside `I(x^2)`.
    stands_alone: bool,
}

pub(crate) struct FormulaTerm {
    /// Its source's own variable if it stands for that, and else `Derived`.
    pub variable: Variable,
    pub label: String,
    /// Positions among the sources.
    pub parts: Vec<(usize, Coding)>,
    pub lower_order: Vec<Variable>,
    /// Whether it is in the design only so that its interactions can be corrected.
    pub is_hidden: bool,
}

/// The terms, in R's order.
#[derive(Default)]
pub(crate) struct Expansion {
    pub sources: Vec<Source>,
    pub terms: Vec<FormulaTerm>,
    by_label: HashMap<String, Variable>,
}

impl Expansion {
    /// The term with this label, however it is spaced or its parts are ordered.
    pub fn find(&self, label: &str) -> Option<Variable> {
        self.by_label.get(&key(label)).copied()
    }

    /// The first term that is a function of this variable alone.
    pub fn main_effect(&self, base: Variable) -> Option<Variable> {
        let is_own = |term: &&FormulaTerm| matches!(term.parts[..], [(part, _)] if self.sources[part].base == base);
        self.terms.iter().find(is_own).map(|term| term.variable)
    }

    /// Whether every term is a variable as it is.
    pub fn is_plain(&self) -> bool {
        self.terms.iter().all(|term| !matches!(term.variable, Variable::Derived(_)))
    }

    /// The variables whose blanks cannot be modelled: those with a curve, and all but one in each
    /// interaction. That one is the noisy one, or else the one with the most blanks.
    pub fn needs_complete(&self, predictors: &[Predictor]) -> HashSet<Variable> {
        let curved = self.sources.iter().filter(|source| !source.stands_alone);
        let mut needed = HashSet::from_iter(curved.map(|source| source.base));
        let (mains, interactions): (Vec<_>, Vec<_>) =
            self.terms.iter().partition(|term| term.parts.len() == 1);
        let in_full = mains.iter().map(|term| term.parts[0]).filter(|part| part.1 == Coding::Full);
        needed.extend(in_full.map(|part| self.sources[part.0].base));
        if interactions.is_empty() {
            return needed;
        }
        let blanks: HashMap<_, _> =
            predictors.iter().map(|own| (own.0, own.1.missing_rows().len())).collect();
        for term in interactions {
            let sources = || term.parts.iter().map(|&(part, coding)| (&self.sources[part], coding));
            let can_be_modelled = |(source, coding): &(&Source, Coding)| {
                source.is_noisy
                    || *coding == Coding::Contrasts && term.lower_order.contains(&source.base)
            };
            let modelled = sources().filter(can_be_modelled).map(|own| own.0);
            let kept = modelled.max_by_key(|source| (source.is_noisy, blanks[&source.base]));
            let others = sources()
                .map(|own| own.0.base)
                .filter(|base| kept.is_none_or(|own| own.base != *base));
            needed.extend(others);
        }
        needed
    }
}

fn key(label: &str) -> String {
    let bare = label.replace(|letter: char| letter.is_whitespace() || letter == '`', "");
    let mut parts = Vec::from_iter(bare.split(':'));
    parts.sort_unstable();
    parts.join(":").to_lowercase()
}

impl Variables<'_> {
    /// Makes the formula's variables the predictors. Those in the list so far are what `.` stands for.
    pub fn expand(&mut self, formula: &Formula, options: &Options) -> Result<()> {
        let named = formula.columns().into_iter().map(|name| Ok((self.find(name)?, name)));
        let spellings: HashMap<Variable, &str> = named.collect::<Result<_>>()?;
        let spelt = |&variable: &Variable| {
            spellings.get(&variable).copied().unwrap_or(self.name(variable)).to_owned()
        };
        let mut terms = formula.expand(&Vec::from_iter(self.list.iter().map(spelt)))?;
        self.add_forced(&mut terms, options)?;
        let sources = self.sources(&terms.variables, &options.error)?;
        let is_factor =
            |at: usize| sources[at].function == Function::Factor || self.is_text(sources[at].base);
        // Cox regression's baseline hazard is its intercept.
        terms.intercept = options.intercept || options.time.is_some();
        let codings = terms.coding(is_factor);

        let (mut expanded, mut known) = (Vec::new(), HashMap::new());
        for (parts, codings) in terms.terms.iter().zip(codings) {
            let coded =
                |(&part, coding)| (part, if is_factor(part) { coding } else { Coding::Contrasts });
            let coded = Vec::from_iter(parts.iter().zip(codings).map(coded));
            let variable = match parts[..] {
                [part]
                    if sources[part].stands_alone
                        || sources[part].function == Function::Identity =>
                {
                    sources[part].base
                }
                _ => Variable::Derived(expanded.len()),
            };
            let subset = |bits: usize| {
                Vec::from_iter((0..parts.len()).filter(|k| bits >> k & 1 == 1).map(|k| parts[k]))
            };
            let lower =
                (1..(1 << parts.len()) - 1).filter_map(|bits| known.get(&subset(bits)).copied());
            let (lower_order, labels) =
                (lower.collect(), parts.iter().map(|&part| sources[part].label.as_str()));
            let label = Vec::from_iter(labels).join(":");
            known.insert(parts.clone(), variable);
            expanded.push(FormulaTerm {
                variable,
                label,
                parts: coded,
                lower_order,
                is_hidden: false,
            });
        }
        expanded.iter().try_for_each(|term| check_linear(term, &sources))?;
        for (part, source) in sources.iter().enumerate() {
            if source.is_noisy && !known.contains_key(&vec![part]) {
                let (variable, label, parts) =
                    (source.base, source.label.clone(), vec![(part, Coding::Contrasts)]);
                expanded.push(FormulaTerm {
                    variable,
                    label,
                    parts,
                    lower_order: Vec::new(),
                    is_hidden: true,
                });
            }
        }

        let mut seen = HashSet::new();
        self.list =
            sources.iter().map(|source| source.base).filter(|base| seen.insert(*base)).collect();
        let labelled =
            expanded.iter().filter(|term| term.label != self.name_if_plain(term.variable));
        let by_label = labelled.map(|term| (key(&term.label), term.variable)).collect();
        self.formula = Expansion { sources, terms: expanded, by_label };
        Ok(())
    }

    fn name_if_plain(&self, variable: Variable) -> &str {
        if let Variable::Derived(_) = variable { "" } else { self.name(variable) }
    }

    fn is_text(&self, variable: Variable) -> bool {
        matches!(variable, Variable::Column(j) if matches!(self.table.columns()[j], Column::Text(_)))
    }

    /// A predictor that is always in the model is in it even if the formula leaves it out.
    fn add_forced(&self, terms: &mut formula::Terms, options: &Options) -> Result<()> {
        for name in options.forced() {
            // Any other name is a term's label, or is refused when it is looked up.
            let Ok(variable) = self.find(name) else { continue };
            let is_own = |&at: &usize| self.find(&terms.variables[at].column) == Ok(variable);
            if terms.terms.iter().any(|term| term.len() == 1 && is_own(&term[0])) {
                continue;
            }
            let is_plain = |at: &usize| terms.variables[*at].function == Function::Identity;
            let position = (0..terms.variables.len()).filter(is_own).find(is_plain);
            let position = position.unwrap_or(terms.variables.len());
            terms
                .variables
                .resize((position + 1).max(terms.variables.len()), formula::Variable::plain(name));
            terms.terms.insert(terms.terms.partition_point(|term| term.len() == 1), vec![position]);
        }
        Ok(())
    }

    fn sources(
        &mut self,
        variables: &[formula::Variable],
        error: &MeasurementError,
    ) -> Result<Vec<Source>> {
        let bases: Vec<_> =
            variables.iter().map(|own| self.find(&own.column)).collect::<Result<_>>()?;
        let mut uses = HashMap::<_, usize>::new();
        bases.iter().for_each(|&base| *uses.entry(base).or_default() += 1);
        let (stated, general) = (
            self.stated_noisy(error)?,
            error.variance.all.is_some_and(|all| all > 0.0)
                || error.reliability.all.is_some_and(|all| all < 1.0),
        );
        let mut sources = Vec::new();
        for (own, base) in variables.iter().zip(bases) {
            let (name, mut function) = (self.name(base).to_owned(), own.function.clone());
            let columns = self.columns(base);
            if columns.contains(&self.reserved[0]) {
                return Err(formula::Error::ResponseAsPredictor(name).into());
            }
            let is_number = !self.is_text(base) && function != Function::Factor;
            let is_noisy = matches!(base, Variable::Group(_))
                || stated
                    .get(&base)
                    .copied()
                    .unwrap_or_else(|| general && is_number && self.has_three_values(columns[0]));
            let transform = Transform::of(&function);
            if transform.is_some() && self.transform(columns[0]).is_some() {
                return Err(Error::column(
                    &name,
                    "has its logarithm taken twice: by an option, and in the formula",
                ));
            }
            let stands_alone = uses[&base] == 1 && !matches!(function, Function::Spline(_));
            let is_misclassified =
                error.misclassified.iter().any(|own| self.find(&own.0) == Ok(base));
            match (&function, transform) {
                (Function::Identity, _) => {}
                (Function::Factor, _) if is_misclassified && stands_alone => {}
                // Replicates give the error on whichever scale they are read.
                (_, Some(transform)) if matches!(base, Variable::Group(_)) && stands_alone => {
                    self.set_transform(&columns, transform);
                    function = Function::Identity;
                }
                _ if is_noisy => {
                    return Err(Error::NonLinear { term: own.to_string(), column: name });
                }
                _ => {}
            }
            let label = if own.function == Function::Identity { name } else { own.to_string() };
            sources.push(Source { base, function, label, is_noisy, stands_alone });
        }
        Ok(sources)
    }

    /// Whether each variable whose error is stated by name has any.
    fn stated_noisy(&self, error: &MeasurementError) -> Result<HashMap<Variable, bool>> {
        let variances = error.variance.named.iter().map(|own| (&own.0, own.1 > 0.0));
        let reliabilities = error.reliability.named.iter().map(|own| (&own.0, own.1 < 1.0));
        let covariances = error.covariance.iter().flat_map(|matrix| {
            let is_noisy = |k: usize| matrix.rows.iter().any(|row| row.get(k) != Some(&0.0));
            matrix.names.iter().zip((0..).map(is_noisy))
        });
        let others =
            error.sd.iter().map(|own| &own.0).chain(error.misclassified.iter().map(|own| &own.0));
        let all = (error
            .error_free
            .iter()
            .map(|name| (name, false))
            .chain(variances)
            .chain(reliabilities))
        .chain(covariances)
        .chain(others.map(|name| (name, true)));
        let found = |(name, is_noisy): (&String, bool)| match self.find(name) {
            Err(_) if name.contains(['(', ':']) => Err(Error::column(
                name,
                "is a term, and error is stated for a column; for a logarithm, use --log",
            )),
            variable => Ok((variable?, is_noisy)),
        };
        all.map(found).collect()
    }

    fn has_three_values(&self, column: usize) -> bool {
        let values = self.table.columns()[column].numbers().unwrap_or_default();
        super::distinct(values.iter().copied().filter(|value| !value.is_nan())) > 2
    }
}

/// Refuses a term in which error is not additive.
fn check_linear(term: &FormulaTerm, sources: &[Source]) -> Result<()> {
    let mut noisy = term.parts.iter().filter(|part| sources[part.0].is_noisy);
    let in_full = noisy.clone().find(|part| part.1 == Coding::Full);
    match in_full.or(noisy.nth(1)) {
        Some(part) => Err(Error::NonLinear {
            term: term.label.clone(),
            column: sources[part.0].label.clone(),
        }),
        None => Ok(()),
    }
}
