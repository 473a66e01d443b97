"""The ways in which languages and formats join a name to its value, as verbose patterns."""

_QUOTE = r"""(?: \\{0,7}+ ["'`] )"""  # each level of JSON adds backslashes
TRIPLE_QUOTES = ('"""', "'''")
_SPACE = r"[\ \t]{0,60}+"
_LINE_BREAK = rf"""(?:
    (?: \n | (?:\\{{1,2}}r)? \\{{1,2}}n ) {_SPACE}
    (?: [0-9]{{1,6}}[→\t] | [+-](?=\ ) )? {_SPACE}     # a line number, or the mark of a diff
)"""
_OTHER_ATTRIBUTE = rf"""
    \w{{1,20}} {_SPACE} = {_SPACE} (?: "[^"\n]{{0,100}}" | \w{{1,20}} ) \s{{1,60}}+
"""
_SIGN = r"(?: (?: [:?] | \|\| | \?\? ) = | => | =(?![=~]) | :(?!:) | %3D )"
_LINKING_WORD = r"(?: is:? | \| | --body | --value )"
_TYPE = r"[&*A-Za-z\[] [\w&'*\ .,:|?<>\[\]]{0,50}?"

# The rest of a name after its cue, and what joins it to its value.
JOINT = rf"""
    (?P<name> [\w-]{{1,60}}+ (?: \.\w{{1,20}}+ ){{0,3}} )
    (?P<close> {_QUOTE}? (?: \[[0-9]{{0,4}}\] | [\])] | \*\* )? )
    (?:
        (?P<pair>                                       # name: NAME, value: …
            (?: </\w{{1,20}}> | {_SPACE} [,{{] )? {_SPACE} {_LINE_BREAK}?
            (?: {_OTHER_ATTRIBUTE} ){{0,3}}?
            (?: {_QUOTE}? (?i: (?:parameter)?value | default ) {_QUOTE}? {_SPACE} [:=] {_SPACE}
              | (?P<pair_tag> <(?:value|string)> )
            )
        )
      | (?P<typed>                                      # NAME: str = …, and var NAME string = …
            (?: \?? : {_SPACE} {_TYPE} | \ (?: string | \[\]byte | \{{\ ?get;[\w;\ ]{{0,20}}\}} ) )
            {_SPACE} = {_SPACE} (?= [\w@\#:&.(=]{{0,24}} {_QUOTE} )
        )
      | (?P<fallback> :- | \ (?: \|\| | \?\? | or ) \ (?=["']) )  # ${{NAME:-…}}
      | (?P<compared> {_SPACE} [=!]==? {_SPACE} (?={_QUOTE}) )
      | (?P<sign> {_SPACE} {_SIGN} (?:\*\*(?=\ ))? {_SPACE} )
        (?P<below> (?P<block> [|>][+-]? )? {_LINE_BREAK} )?
      | (?P<tag> (?: \ [^<>\n]{{1,80}}+ )? > (?:<!\[CDATA\[)? )
      | (?P<argument> (?: , | \( ) {_SPACE} {_LINE_BREAK}? (?= [bu]?{_QUOTE} ) )
      | (?P<space> [\ \t]{{1,60}}+ (?: \\\n {_SPACE} | {_LINKING_WORD} \ {{1,60}}+ )? )
    )
"""

# What opens a string, as in `b"`, `r#"` or `Some(String::from("`.
OPENING_QUOTE = rf"""
    (?P<wrapper> (?: (?:new\ )? (?:\[\])? [\w.:]{{0,30}}+ [(\[] ){{0,2}} (?: (?<=\()default= )? )
    (?: [bruf@LN]{{1,2}} \#? )?
    (?P<quote> \"\"\" | ''' | {_QUOTE} )
"""

# The calls that only give a string another type.
PLAIN_WRAPPER = r"""
    (?: (?:new\ )? (?: Secret\w* | Some | String(?:::from)? | \[\]byte | Buffer\.from )? [(\[] )+
  | .* default=
"""

# A value without quotes.
BARE = r"""(?>(?:
    [^\s"'`\\,;&<)}\]]++
  | [,;&] (?= [^\s"'`\\&] )                 # unless the next setting begins
    (?! (?: (?<=;) [A-Za-z\ ]{1,30}\  )? [\w.-]{1,30} = [^\s=] | amp; )
  | ["'`<)}\]]{1,3}+ (?= [\w!@\#$%^*] )
  | \\ (?! [nrt"'\\\s] )
)+)"""
HEADER_VALUE = r"""(?>(?:
    [^\n"'`\\]++
  | (?<==) \\? " [^"\n]{0,500}+ " (?= , | [\ '"\\]*+ (?:\n|$) )    # a parameter in quotes
)+)"""
VALUE_THEN_NAME = rf"""
    value {_QUOTE}? [:=] \ ? {_QUOTE} (?P<value> [^"'\\\n]{{1,500}}+ ) {_QUOTE} ,? \s{{0,60}}+
    {_QUOTE}? (?: name | key ) {_QUOTE}? [:=] \ ? {_QUOTE} (?P<name> [\w.-]{{1,60}}+ )
"""
# The first word of a name in two, such as "API key".
FIRST_WORD = r"(?i: (?<=(api)\ ) | (?<=(access|secret)\ ) | (?<=(private|license)\ ) )"

# What stands before the name, in a pair, an element, a command that sets it, and a call that does.
BEFORE_PAIR = r"""(?i: name | key | variable | header | id ) \\* ["']? \ * [:=>\ ] [\ \\"']*"""
BEFORE_ELEMENTS_NAME = r"""<[\w:]+ \ (?: name | key ) = \\* ["']"""
BEFORE_SETTING = r"""
    \b (?: ENV | ARG | setenv | setx | set (?:\ -\w+)* | login\ \S+ | \#define
         | config\ --\w+ ) \ +
"""
BEFORE_SETTERS_NAME = rf"""
    (?i: (?: set | put | add ) \w* | define | insert | env | header | get ) \( {_QUOTE}
"""
VARIABLE_NAME = r"[A-Z][A-Z0-9_]*"

# In a file of settings, only a comment follows a value.
CODE_GOES_ON = r"[,;)}\]] | \ + (?: [^\s\#/] | /(?!/) )"
# What stands between the name of a section such as `JwtSettings` and a key in it.
IN_JWT_SECTION = r"""(?i:jwt) \w{0,20}+ (?:
    \\?["']? \ ?[:=]\ ? \{ [^{}]*                                             # JSON
  | : \r?\n (?P<indent> \ ++ ) (?: \w[^\n]*+ \n (?P=indent) )*                # YAML
)"""
