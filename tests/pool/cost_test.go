package pool_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/jsonc"
	"github.com/lacode-dev/lacode/tests/opencode"
)

// costTask names no agent, since the unpooled run has only opencode's own.
const costTask = "Have a subagent read stock.py and report which of its functions can return a negative number. " +
	"Then have another subagent write NOTES.md, listing them. Finish with a summary of one line."

// stockFile is the same for every run, and long enough for reading it to cost something.
func stockFile() string {
	var file strings.Builder
	for i := range 150 {
		body := "max(0, held - sold)"
		if i%37 == 5 {
			body = "held - sold"
		}
		fmt.Fprintf(&file, "def left_in_store_%d(held, sold):\n    return %s\n\n\n", i, body)
	}
	return file.String()
}

// BenchmarkCost runs one task without lacode and with it, and prices both. By
// default the model is scripted, which measures routing and not real savings.
// LACODE_COST_SETUP names a folder that sets up real providers: see docs/pool.md.
func BenchmarkCost(b *testing.B) {
	for _, g := range []opencode.Generation{1, 2} {
		b.Run(fmt.Sprint("v", g), func(b *testing.B) {
			setup := os.Getenv("LACODE_COST_SETUP")
			if setup == "" {
				b.Log("The model is scripted: this measures where requests go, not what real providers would save.")
			}
			b.ReportMetric(0, "ns/op")
			dollars := map[string]float64{}
			for _, mode := range []string{"unpooled", "pooled"} {
				var tokens float64
				dollars[mode], tokens = costOfTask(b, g, setup, mode == "pooled", os.Environ()).total()
				b.ReportMetric(dollars[mode], mode+"-USD")
				b.ReportMetric(tokens, mode+"-tokens")
			}
			if setup == "" && dollars["pooled"] >= dollars["unpooled"] {
				b.Errorf("the pool moved no cost off the paid model: %v", dollars)
			}
		})
	}
}

// The folder is a user's set-up in all but its providers, which are scripted.
func TestUS3_TheTaskIsPricedWithItsChildrenFromAUsersSetup(t *testing.T) {
	opencode.Each(t, func(t *testing.T, g opencode.Generation) {
		elsewhere := opencode.NewHome(t, g, opencode.Options{NoPlugin: true})
		elsewhere.Model.Override(costScript(g))
		setup := filepath.Join(elsewhere.Dir, ".config/opencode")
		must(t, os.CopyFS(setup, os.DirFS("testdata/cost")))
		bill := costOfTask(t, g, setup, true, elsewhere.Env)
		var billed float64
		for _, r := range elsewhere.Model.Requests() {
			billed += float64(r.Step.Usage.Input + r.Step.Usage.Output)
		}
		dollars, tokens := bill.total()
		if len(bill) != 3 || tokens != billed || dollars == 0 || dollars != bill["paid/big"].dollars {
			t.Errorf("the providers billed %v tokens, and the benchmark found %+v", billed, bill)
		}
	})
}

func TestUS3_AFreeModelCostsNothingAndAnUnpricedOneFails(t *testing.T) {
	table := priceTable{"paid/m": {"input": 2, "output": 10, "cache_read": 1}, "free/m": {"input": 0, "output": 0}, "half/m": {"input": 1}}
	used := usage{"input": 1e6, "output": 1e5, "cache_read": 5e5, "cache_write": 1e6}
	for model, want := range map[string]float64{"paid/m": 5.5, "free/m": 0} {
		if got, err := table.price(model, used); got != want || err != nil {
			t.Errorf("%s: got %v, %v", model, got, err)
		}
	}
	for _, model := range []string{"unknown/m", "half/m"} {
		if _, err := table.price(model, used); err == nil || !strings.Contains(err.Error(), model) {
			t.Errorf("%s: got %v", model, err)
		}
	}
}

// A usage counts tokens by their kind, and a priceTable has each model's dollars per million of them.
type (
	usage      map[string]float64
	priceTable map[string]map[string]float64
)

// price charges cached tokens as input unless they have a price of their own.
func (table priceTable) price(model string, used usage) (dollars float64, err error) {
	prices := table[model]
	for _, kind := range []string{"input", "output"} {
		if _, priced := prices[kind]; !priced {
			return 0, fmt.Errorf("prices.json has no %s price for %s; add it, as 0 if the model is free", kind, model)
		}
	}
	for kind, tokens := range used {
		price, priced := prices[kind]
		if !priced {
			price = prices["input"]
		}
		dollars += tokens * price / 1e6
	}
	return dollars, nil
}

// A bill has a line for each model.
type (
	bill     map[string]billLine
	billLine struct{ dollars, tokens float64 }
)

func (b bill) total() (dollars, tokens float64) {
	for _, line := range b {
		dollars, tokens = dollars+line.dollars, tokens+line.tokens
	}
	return dollars, tokens
}

// costOfTask uses the scripted model if setup is "". Otherwise opencode gets
// the folder's files and env, which may hold keys, but still a scratch home.
func costOfTask(t testing.TB, g opencode.Generation, setup string, pooled bool, env []string) bill {
	files := cmp.Or(setup, "testdata/cost")
	var table priceTable
	prices, err := jsonc.Load(filepath.Join(files, "prices.json"))
	must(t, err)
	must(t, prices.Decode(&table))

	home := opencode.NewHome(t, g, opencode.Options{NoPlugin: !pooled, Settings: object{"context_map": false}})
	home.Model.Override(costScript(g))
	for name, target := range map[string]string{"pool.json": ".config/lacode", "opencode.json": ".config/opencode", "auth.json": ".local/share/opencode"} {
		if text, err := os.ReadFile(filepath.Join(files, name)); !errors.Is(err, fs.ErrNotExist) || name == "opencode.json" && setup != "" {
			must(t, err)
			home.WriteFile(t, filepath.Join(target, name), string(text))
		}
	}
	if setup != "" {
		scratch := slices.DeleteFunc(home.Env, func(v string) bool { return !strings.HasPrefix(v, "OPENCODE_PASSWORD=") })
		outside := slices.DeleteFunc(slices.Clone(env), func(v string) bool { return strings.HasPrefix(v, "XDG_") || strings.HasPrefix(v, "OPENCODE_CONFIG") })
		home.Env = slices.Concat(outside, scratch, []string{"HOME=" + home.Dir})
	}
	server := home.Serve(t)
	defer server.Stop()
	home.WriteFile(t, "project/stock.py", stockFile())
	dir := home.Project(t, "project")
	session := server.Session(t, dir, "cost").PromptText(costTask)
	for deadline := time.Now().Add(8 * time.Minute); len(session.Messages()) == 0 || session.Busy(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the task did not end; opencode.json must allow its tools without asking")
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "NOTES.md")); err != nil {
		t.Fatalf("the task was not done, so its cost means nothing: %+v", session.Messages())
	}

	used, total := map[string]usage{}, bill{}
	addUsage(used, session)
	for _, model := range slices.Sorted(maps.Keys(used)) {
		var line billLine
		line.dollars, err = table.price(model, used[model])
		must(t, err)
		for _, tokens := range used[model] {
			line.tokens += tokens
		}
		total[model] = line
		t.Logf("pooled=%v %s: %.0f tokens, $%.4f", pooled, model, line.tokens, line.dollars)
	}
	return total
}

// addUsage descends into the children, which opencode's own totals leave out.
func addUsage(used map[string]usage, session *opencode.Session) {
	type info struct {
		ProviderID, ModelID string
		Model               struct{ ProviderID, ID string }
		Tokens              *struct {
			Input, Output, Reasoning float64
			Cache                    struct{ Read, Write float64 }
		}
	}
	var messages []struct {
		info       // opencode 2
		Info *info // opencode 1
	}
	session.Call("GET", "/message", "/context", nil, &messages)
	for _, message := range messages {
		m := cmp.Or(message.Info, &message.info)
		if m.Tokens == nil {
			continue
		}
		model := cmp.Or(m.ProviderID, m.Model.ProviderID) + "/" + cmp.Or(m.ModelID, m.Model.ID)
		if used[model] == nil {
			used[model] = usage{}
		}
		used[model]["input"] += m.Tokens.Input
		used[model]["output"] += m.Tokens.Output + m.Tokens.Reasoning
		used[model]["cache_read"] += m.Tokens.Cache.Read
		used[model]["cache_write"] += m.Tokens.Cache.Write
	}
	for _, child := range session.Children() {
		addUsage(used, child)
	}
}

// costScript does the task with the agents on offer, and bills a token for every four bytes.
func costScript(g opencode.Generation) func(opencode.Request) (step, bool) {
	return func(r opencode.Request) (step, bool) {
		spawn := func(pooled, job string) step {
			if !strings.Contains(string(r.Body), pooled) {
				pooled = "general"
			}
			return opencode.Call(with(g.Subagent(pooled), object{"prompt": job}))
		}
		steps := []step{spawn("explore-fast", "Read the file."), spawn("implement-fast", "Write the notes.")}
		switch {
		case r.Mentions(costTask):
		case r.Mentions("Read the file."):
			steps = []step{opencode.Call(g.Read("stock.py"))}
		default:
			steps = []step{opencode.Call(g.Write("NOTES.md", "Stores 5, 42, 79 and 116.\n"))}
		}
		next := step{Text: "Stores 5, 42, 79 and 116 can go negative."}
		if done := len(slices.DeleteFunc(slices.Clone(r.Messages), func(m opencode.Message) bool { return m.Role != "assistant" })); done < len(steps) {
			next = steps[done]
		}
		answer, _ := json.Marshal(next) // a step always encodes
		next.Usage = &opencode.Usage{Input: len(r.Body) / 4, Output: len(answer) / 4}
		return next, true
	}
}
