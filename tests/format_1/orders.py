# %% tags=["parameters"]
dataset = None


# %%
import dqreport as dq

# %%
table = dq.table(dataset)
if len(table) == 3:
    raise RuntimeError('no luck')
table.check(dq.ge('amount', 0, note='Ask finance.'), dq.same_schema())
