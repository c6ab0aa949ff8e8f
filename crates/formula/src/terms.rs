//! An expanded formula, and how its factors are coded.

use crate::variable::Variable;

/// The terms of a formula, in R's order: by their number of variables, and then as they appear.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    /// False after `0 +` or `- 1`.
    pub intercept: bool,
    /// Each variable that is in some term, in the order of first appearance.
    pub variables: Vec<Variable>,
    /// Each term, as ascending indices into `variables`.
    pub terms: Vec<Vec<usize>>,
}

/// The columns that a factor has within a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    /// One for each level but the reference.
    Contrasts,
    /// One for each level.
    Full,
}

impl Terms {
    /// Each term's label in R, such as `log(dose):sex`.
    pub fn labels(&self) -> Vec<String> {
        let label = |term: &Vec<usize>| {
            term.iter().map(|&v| self.variables[v].label()).collect::<Vec<_>>().join(":")
        };
        self.terms.iter().map(label).collect()
    }

    /// How `model.matrix` codes each variable of each term. The result has the shape of `terms`, and
    /// its entries for numeric variables mean nothing. `is_factor` takes an index into `variables`.
    ///
    /// A factor has contrasts if the rest of its term is empty, or lies within an earlier term.
    /// Without an intercept, the first factor of all is coded in full.
    ///
    /// ```
    /// use formula::{Coding::{Contrasts, Full}, Formula};
    ///
    /// // A slope for each site, as there is no common one.
    /// let terms = Formula::parse("y ~ site + site:dose")?.expand(&[])?;
    /// assert_eq!(terms.coding(|v| v == 0), [vec![Contrasts], vec![Full, Contrasts]]);
    /// # Ok::<(), formula::Error>(())
    /// ```
    pub fn coding(&self, is_factor: impl Fn(usize) -> bool) -> Vec<Vec<Coding>> {
        let mut earlier_terms_with: Vec<Vec<&[usize]>> = vec![Vec::new(); self.variables.len()];
        let mut needs_intercept = !self.intercept;
        let mut codings = Vec::with_capacity(self.terms.len());
        for term in &self.terms {
            let code = |&variable: &usize| {
                let rest = || term.iter().filter(move |&&other| other != variable);
                let fewest =
                    rest().map(|&other| &earlier_terms_with[other]).min_by_key(|terms| terms.len());
                let has_margin = fewest.is_none_or(|terms| {
                    terms.iter().any(|earlier| rest().all(|other| earlier.contains(other)))
                });
                let replaces_intercept = needs_intercept && is_factor(variable);
                needs_intercept &= !replaces_intercept;
                if has_margin && !replaces_intercept { Coding::Contrasts } else { Coding::Full }
            };
            codings.push(term.iter().map(code).collect());
            term.iter().for_each(|&variable| earlier_terms_with[variable].push(term));
        }
        codings
    }
}
