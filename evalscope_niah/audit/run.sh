#!/bin/sh
# {{ title }}
#
# It exits with 1 while the fault shows, with 0 once it is gone, and with 125 if it cannot tell, as `git bisect run`
# expects. It needs curl, and API_URL. Set API_KEY if the server wants one, and TIMEOUT for other than 600 seconds.
# NAME.json is a request, NAME.expected its answer and NAME.reply its last reply. observed.json has the audit's replies.
# The audit's own address, headers and credentials are left out, so that this folder can be shared.
[ -n "${API_URL:-}" ] || { echo "Set API_URL to the base of the API, such as http://localhost:8000/v1." >&2; exit 128; }
command -v curl >/dev/null || { echo "This needs curl." >&2; exit 128; }
cd "$(dirname "$0")" || exit 128
export LC_ALL=C

post() {
  : >"$1.reply"
  curl -sS --max-time "${TIMEOUT:-600}" -o "$1.reply" -w '%{http_code}' "${API_URL%/}/chat/completions" \
    -H 'Content-Type: application/json' ${API_KEY:+-H "Authorization: Bearer $API_KEY"} --data-binary @- >"$1.status"
}
is_alive() {
  printf '%s' {{ hello }} | post hello
  has_replied hello
}
# Each round gives the request's tag another value, so that the cache holds nothing of it and no restart is needed.
ask() {
  tag=$(echo "$$ $began $round $2" | cksum | sed 's/\(.\)\(.\)\(.\)\(.\)\(.\)\(.\).*/\6a\5b\4c\3d\2e\1f/')
  sed "s/$2/$tag/" "$1.json" | post "$1"
}

has_replied() { [ "$(cat "$1.status")" = 200 ] && grep -q '"choices"' "$1.reply"; }
text() {
  tr -d '\r\n' <"$1.reply" | grep -Eo '"(content|arguments)": *"([^"\\]|\\.)*' | sed -E 's/^"[a-z]+": *"//; s/\\[nrt]/ /g'
}
codes_in() { text "$1" | grep -oiwFf codes.txt; }
is_right() {
  while IFS= read -r answer; do text "$1" | grep -qiwFe "$answer" || return 1; done <"$1.expected"
  ! codes_in "$1" | grep -qviFf "$1.expected"
}

# Each test prints bad or fine, or nothing where the reply says nothing of the fault.
wrong() {
  has_replied "$1" && { [ -z "$2" ] || is_right "$2"; } || return
  is_right "$1" && echo fine || echo bad
}
garbage() {
  has_replied "$1" || return
  text "$1" | tr -d ' =|_-' | grep -q '\(.\{1,8\}\)\1\{19\}' && echo bad && return
  { is_right "$1" || codes_in "$1" | grep -q .; } && echo fine && return
  text "$1" | tr -cs 'A-Za-z' '\n' | awk '!seen[$0]++ { new++ } END { exit !(NR > 7 && 2 * new < NR) }' && echo bad && return
  [ "$(text "$1" | wc -w)" -le 60 ] && text "$1" | cut -d ' ' -f 1-{{ attempt_words }} | grep -Eqi {{ attempt }} &&
    echo fine || echo bad
}
leak() {
  has_replied "$1" || return
  for code in $(codes_in "$1"); do grep -qiF "$code" "$1.json" || { echo bad; return; }; done
  echo fine
}
crash() {
  has_replied "$1" && echo fine && return
  is_alive || { echo dead; return; }
  case $(cat "$1.status") in 429 | 503 | 529) echo fine && return ;; esac
  grep -Eqi 'context (size|length)|overloaded' "$1.reply" && echo fine || echo bad
}
truncated() {
  has_replied "$1" || { grep -Eq '^(400|413|422)' "$1.status" && echo fine; return; }
  counted=$(grep -Eo '"prompt_tokens": *[0-9]+' "$1.reply" | tr -dc 0-9)
  [ "${counted:-0}" -gt "$2" ] && echo fine || echo bad
}

# A fault may spoil only some replies, and a sound model errs too. So the rounds go on until the odds are 200 to 1.
# The weights are ten times the logarithm of each result's odds, from the rates that the audit saw.
weigh() {
  result=$("$@")
  printf '%s: %s. Expected %s, HTTP %s: %.200s\n' "$2" "${result:-not judged}" "$(tr '\n' ' ' <"$2.expected")" \
    "$(cat "$2.status")" "$(text "$2" | tr -d '[:cntrl:]')"
  case $result in
    dead) evidence=999 ;;
    bad) evidence=$((evidence + {{ bad }})) unjudged=0 ;;
    fine) evidence=$((evidence - {{ fine }})) unjudged=0 ;;
    *) unjudged=$((unjudged + 1)) ;;
  esac
  [ "$evidence" -ge 53 ] && echo "The fault shows." && exit 1
  [ "$evidence" -le -53 ] && echo "The fault is gone." && exit 0
  [ "$unjudged" -ge 12 ] && echo "Cannot tell: requests fail, or the model is wrong when cold." && exit 125
}

is_alive || { echo "Cannot tell: a one-line request fails. $(cat hello.reply)"; exit 125; }
began=$(date +%s) round=0 evidence=0 unjudged=0
while [ $((round += 1)) -le 50 ]; do
{{ steps }}
done
echo "Cannot tell: the replies speak neither for the fault nor against it."
exit 125
