import pytest

from affectrig import UserError
from affectrig_analysis.execution.result_files import require_output_table
from affectrig_analysis.prediction.predicting import COLUMNS
from affectrig_cli.prediction import predict


def test_predictions_to_which_a_lab_added_a_column_are_not_overwritten(tmp_path):
    output = tmp_path / "predictions.csv"
    output.write_text(",".join(COLUMNS) + "\n")
    require_output_table(output, [], COLUMNS, has_more_columns=False)
    output.write_text(",".join([*COLUMNS, "remark"]) + "\n")
    with pytest.raises(UserError, match="is not overwritten"):
        predict(study=tmp_path, model=tmp_path / "valence.model", output=output)
