//! What a simulation found, and the tables and panels that summarise it.

use undilute_cli::plot::{Axis, Ink, Layer, Panel};

use super::report::table;
use super::sample::Sample;

/// One method on one data set.
pub struct Record {
    pub setting: usize,
    pub replicate: usize,
    pub method: &'static str,
    /// A value for each measure, or why there is none.
    pub outcome: Result<Vec<f64>, String>,
}

/// The records of a simulation, by setting, then replicate, then method.
pub struct Results {
    pub name: &'static str,
    pub replicates: usize,
    pub settings: Vec<String>,
    pub methods: Vec<&'static str>,
    pub measures: Vec<&'static str>,
    pub records: Vec<Record>,
}

/// A measure, and the end of it that is good.
#[derive(Clone, Copy)]
pub enum Goal {
    Least(&'static str),
    Most(&'static str),
}

impl Results {
    pub fn sample(&self, setting: usize, method: &str, measure: &str) -> Sample {
        let position = self.measures.iter().position(|&name| name == measure);
        let records = self.records.iter().filter(|it| it.setting == setting && it.method == method);
        Sample(records.map(|record| Some(record.outcome.as_ref().ok()?[position?])).collect())
    }

    /// How much better a method does than its rival, in each replicate.
    pub fn advantage(&self, setting: usize, method: &str, rival: &str, goal: Goal) -> Sample {
        let (measure, larger, smaller) = match goal {
            Goal::Most(measure) => (measure, method, rival),
            Goal::Least(measure) => (measure, rival, method),
        };
        self.sample(setting, larger, measure).minus(&self.sample(setting, smaller, measure))
    }

    /// The records that have no values, each with its error.
    pub fn failures(&self) -> impl Iterator<Item = (&Record, &String)> {
        self.records.iter().filter_map(|record| Some((record, record.outcome.as_ref().err()?)))
    }

    /// A table with a row for each setting, and a cell for each column's name and value.
    pub fn by_setting<T>(
        &self,
        columns: &[(String, T)],
        cell: impl Fn(usize, &T) -> String,
    ) -> String {
        let header = ["setting"].into_iter().chain(columns.iter().map(|column| &column.0[..]));
        let rows = self.settings.iter().enumerate().map(|(setting, name)| {
            let cells = columns.iter().map(|column| cell(setting, &column.1));
            [name.clone()].into_iter().chain(cells).collect()
        });
        table(header, rows)
    }

    /// A table of one measure, by setting and method.
    pub fn table(&self, measure: &str, cell: impl Fn(&Sample) -> String) -> String {
        let columns =
            Vec::from_iter(self.methods.iter().map(|&method| (method.to_owned(), method)));
        self.by_setting(&columns, |setting, method| cell(&self.sample(setting, method, measure)))
    }

    /// The table of a measure's means and their standard errors.
    pub fn means(&self, measure: &str, decimals: usize) -> String {
        self.table(measure, |sample| sample.mean_text(decimals))
    }

    /// For each setting and goal, the methods that none of the others clearly beats.
    pub fn leaders(&self, methods: &[&str], goals: &[Goal]) -> String {
        let columns = Vec::from_iter(goals.iter().map(|&goal| match goal {
            Goal::Least(measure) => (format!("lowest {measure}"), goal),
            Goal::Most(measure) => (format!("highest {measure}"), goal),
        }));
        let cell = |setting, &goal: &Goal| {
            let leaders = Vec::from_iter(methods.iter().copied().filter(|method| {
                let against = |rival| self.advantage(setting, method, rival, goal);
                let has_run = against(method).mean().is_some();
                has_run && methods.iter().all(|rival| against(rival).clear_sign().is_ge())
            }));
            if leaders.len() == methods.len() { "any".to_owned() } else { leaders.join("; ") }
        };
        let table = self.by_setting(&columns, cell);
        format!(
            "The methods that no other clearly beat, over {} replicates:\n\n{table}",
            self.replicates
        )
    }

    /// A box for each method, in one setting.
    pub fn box_plots(&self, setting: usize, measure: &str, axis: Axis) -> Panel {
        let boxes = self.methods.iter().enumerate().map(|(index, method)| {
            let values = self.sample(setting, method, measure).values();
            Layer::box_plot(index as f64, &values).ink(Ink::Series(index))
        });
        Panel::new(&self.settings[setting], Axis::categories("", &self.methods), axis)
            .with_all(boxes)
    }

    /// A row for each setting, with each method's mean and two standard errors either side.
    pub fn dot_plot(&self, title: &str, methods: &[&str], measure: &str) -> Panel {
        let settings = Axis::categories("", &self.settings).reversed();
        let mut panel = Panel::new(title, Axis::linear(measure), settings)
            .row_height(10 * methods.len() as u16);
        for (index, method) in methods.iter().enumerate() {
            let offset = 0.7 * ((index as f64 + 0.5) / methods.len() as f64 - 0.5);
            let dots = Vec::from_iter((0..self.settings.len()).filter_map(|setting| {
                let sample = self.sample(setting, method, measure);
                let reach = 2.0 * sample.standard_error().unwrap_or(0.0);
                Some((sample.mean()?, setting as f64 + offset, reach))
            }));
            let bars = dots.iter().map(|&(x, y, reach)| [(x - reach, y), (x + reach, y)]);
            let points = Layer::points(dots.iter().map(|&(x, y, _)| (x, y))).legend(method);
            panel =
                panel.with_all([Layer::bars(bars), points].map(|it| it.ink(Ink::Series(index))));
        }
        panel
    }

    pub fn csv(&self) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
        let mut csv = format!("setting,replicate,method,{},failure\n", self.measures.join(","));
        for Record { setting, replicate, method, outcome } in &self.records {
            let rest = match outcome {
                Ok(values) => values.iter().map(|value| format!("{value},")).collect(),
                Err(error) => ",".repeat(self.measures.len()) + &quoted(error),
            };
            let (setting, method) = (quoted(&self.settings[*setting]), quoted(method));
            csv += &format!("{setting},{replicate},{method},{rest}\n");
        }
        csv
    }
}
