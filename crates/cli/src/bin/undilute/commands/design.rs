//! The arguments that say how the rows arose: their weights, their sampling and their follow-up.

use undilute::{Options, Ties};

use super::choice;

#[derive(clap::Args)]
pub struct DesignArgs {
    #[command(flatten)]
    rows: RowArgs,
    #[command(flatten)]
    follow_up: FollowUpArgs,
    /// How events at the same time are treated (default: efron)
    #[arg(long, value_parser = choice::<Ties>(), help_heading = "Survival")]
    ties: Option<Ties>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Weights and surveys")]
struct RowArgs {
    /// A column of sampling weights
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// The column that names each row's cluster, for design-based standard errors
    #[arg(long, value_name = "COL")]
    cluster: Option<String>,
    /// The column that names the stratum within which each cluster was drawn
    #[arg(long, value_name = "COL")]
    design_strata: Option<String>,
    /// A column that counts the observations that each row stands for
    #[arg(long, value_name = "COL")]
    frequency: Option<String>,
    /// A column that counts trials, of which the response is the number or share of successes
    #[arg(long, value_name = "COL")]
    trials: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Survival")]
pub struct FollowUpArgs {
    /// The time of the event or of censoring, for a survival study; the response marks the event
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// The time at which each row came to be at risk
    #[arg(long, value_name = "COL")]
    pub entry: Option<String>,
    /// Columns whose labels each have a baseline hazard of their own
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub strata: Vec<String>,
}

impl DesignArgs {
    pub fn options(&self) -> Options {
        let Self { rows, follow_up, ties } = self;
        Options {
            weights: rows.weights.clone(),
            cluster: rows.cluster.clone(),
            design_strata: rows.design_strata.clone(),
            frequency: rows.frequency.clone(),
            trials: rows.trials.clone(),
            time: follow_up.time.clone(),
            entry: follow_up.entry.clone(),
            strata: follow_up.strata.clone(),
            ties: *ties,
            ..Options::default()
        }
    }
}
